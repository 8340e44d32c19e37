#include "driver/cli/half_flags.h"

#include "absl/strings/str_cat.h"

namespace foldc::cli {

void DeclareHalfFlags(Flags& flags, HalfRequest& request, const std::string& type,
                      std::string_view type_flag) {
  flags.IdleIf(
      [&type] { return type != "fp16"; }, absl::StrCat("there is no ", type_flag, " fp16"),
      [&] {
        flags.Add({"--sample", "NAME=FILE",
                   "A typical input. What would take fp16 past the tolerance on it stays fp32"},
                  request.samples);
        flags.Add({"--keep-fp32", "PATTERN",
                   "Nodes, values or operators that stay fp32 in fp16; * stands for any text"},
                  request.kept_patterns);
      });
}

void DeclareSampleTolerance(Flags& flags, HalfRequest& request) {
  flags.IdleIf([&request] { return request.samples.empty(); }, "there is no --sample",
               [&] {
                 flags.Add({"--tolerance", "E",
                            "The largest relative error of fp16 on the samples (default: 0.02)"},
                           request.tolerance);
               });
}

}  // namespace foldc::cli
