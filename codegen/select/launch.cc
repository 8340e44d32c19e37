#include "codegen/select/launch.h"

#include <algorithm>

namespace foldc {

size_t Selection::Choose(std::string key, std::vector<std::string> variants, Launch& launch) const {
  key = absl::StrCat(is_cpu() ? "cpu " : is_nvidia() ? "nvidia " : "gpu ", key);
  auto chosen = variants.begin();
  if (const auto tuned = options.tuning.find(key); tuned != options.tuning.end()) {
    chosen = std::ranges::find(variants, tuned->second);
    if (chosen == variants.end()) chosen = variants.begin();
  }
  const size_t index = chosen - variants.begin();
  if (variants.size() > 1) {
    launch.tunable = {.key = std::move(key), .variants = variants, .chosen = variants[index]};
  }
  return index;
}

std::vector<Launch> SelectKernels(const Stage& stage, const Selection& selection) {
  switch (stage.kind) {
    case Stage::Kind::kRemoved:
      return {};
    case Stage::Kind::kMap:
      return {SelectMap(stage, selection)};
    case Stage::Kind::kReduce:
      return {SelectReduce(stage, selection)};
    case Stage::Kind::kAttention:
      return {SelectAttention(stage, selection)};
    case Stage::Kind::kConcat:
      return SelectConcat(stage, selection);
    case Stage::Kind::kContraction:
      break;
  }
  if (selection.is_cpu() || stage.contraction.result->type != DType::kFloat32) {
    return {SelectRegisterGemm(stage, selection)};
  }
  if (selection.has_tensor_cores()) return {SelectTensorCoreGemm(stage, selection)};
  return {SelectTiledGemm(stage, selection)};
}

}  // namespace foldc
