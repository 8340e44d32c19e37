#ifndef FOLDC_DRIVER_OPTIMIZE_PASS_NAMES_H_
#define FOLDC_DRIVER_OPTIMIZE_PASS_NAMES_H_

#include <string>
#include <string_view>
#include <vector>

namespace foldc {

// The passes that `name` stands for: one of foldc's, a group ("folding", "shapes", "simplify"), or
// what onnxsim or onnxslim call a rewrite. Empty if foldc has no such pass.
std::vector<std::string> PassesNamed(std::string_view name);

}  // namespace foldc

#endif  // FOLDC_DRIVER_OPTIMIZE_PASS_NAMES_H_
