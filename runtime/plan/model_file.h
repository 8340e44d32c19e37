// A .foldc file is a header, the tables, and every stored weight with nothing between them.
//
// The header is "FOLDCBIN" and five little-endian 64-bit numbers: the version, the bytes of the
// tables and their checksum, and the bytes of the weights and their checksum. The tables are the
// description's text and then the plan, field by field as runtime/plan/codec.h lists them. There a
// number is a zigzag varint, and a string or a list is its length and then its items.
#ifndef FOLDC_RUNTIME_PLAN_MODEL_FILE_H_
#define FOLDC_RUNTIME_PLAN_MODEL_FILE_H_

#include <string>
#include <string_view>

#include "runtime/plan/codec.h"
#include "runtime/plan/description.h"
#include "runtime/plan/plan.h"

namespace foldc::runtime {

inline constexpr std::string_view kModelFileExtension = ".foldc";
inline constexpr size_t kModelHeaderBytes = 48;

struct ModelFile {
  Description description;
  Plan plan;
  Weights weights;  // They point into the file's bytes.
};

// Whether `bytes` begin as a .foldc file does.
bool IsModelFile(std::string_view bytes);

// All that comes before the weights.
std::string ModelFileHead(const ModelFile& file, uint64_t version = kPlanVersion);

// Throws, without naming the file, unless it is whole and its plan passes CheckPlan.
ModelFile ParseModelFile(std::string_view bytes);
// The part of that which follows the checksums. It leaves the weights empty.
ModelFile ParseModelTables(std::string_view tables, uint64_t version = kPlanVersion);

// Of the parts in order, on all cores. It depends on where they are cut.
uint64_t ChecksumOfParts(const std::vector<std::string_view>& parts);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_MODEL_FILE_H_
