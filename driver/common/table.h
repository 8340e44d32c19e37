// Tables and sizes as text.
#ifndef FOLDC_DRIVER_COMMON_TABLE_H_
#define FOLDC_DRIVER_COMMON_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foldc {

using TableRow = std::vector<std::string>;

// `alignments` has 'l' or 'r' for each column.
std::string TableText(const std::vector<TableRow>& rows, std::string_view alignments);

// "512 B", "44.7 MB", in powers of 1000.
std::string ByteSizeText(int64_t bytes);

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_TABLE_H_
