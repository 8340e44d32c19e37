#ifndef FOLDC_CODEGEN_IR_REMARK_H_
#define FOLDC_CODEGEN_IR_REMARK_H_

#include <cstdint>
#include <set>
#include <string>

namespace foldc {

// Why a pass left the stage of some nodes as it was.
struct StageRemark {
  auto operator<=>(const StageRemark&) const = default;

  std::set<int32_t> origins;
  std::string pass;
  std::string reason;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_REMARK_H_
