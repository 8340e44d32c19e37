#include "codegen/select/launch.h"

#include <algorithm>

namespace foldc {
namespace {

std::string KeyInFile(const Selection& selection, std::string_view key) {
  return absl::StrCat(selection.is_cpu()      ? "cpu "
                      : selection.is_nvidia() ? "nvidia "
                                              : "gpu ",
                      key);
}

}  // namespace

std::string_view Selection::Tuned(std::string_view key) const {
  const auto tuned = options.tuning.find(KeyInFile(*this, key));
  return tuned == options.tuning.end() ? std::string_view() : tuned->second;
}

size_t Selection::Choose(std::string_view key, std::vector<std::string> variants,
                         Launch& launch) const {
  const auto tuned = std::ranges::find(variants, Tuned(key));
  const size_t index = tuned == variants.end() ? 0 : tuned - variants.begin();
  if (variants.size() > 1) {
    launch.tunable = {.key = KeyInFile(*this, key), .chosen = variants[index]};
    launch.tunable.variants = std::move(variants);
  }
  return index;
}

std::vector<Launch> SelectKernels(const Stage& stage, const Selection& selection) {
  if (stage.Is<MapStage>()) return {SelectMap(stage, selection)};
  if (stage.Is<ReduceStage>()) return {SelectReduce(stage, selection)};
  if (stage.Is<Attention>()) return {SelectAttention(stage, selection)};
  if (stage.Is<ConcatStage>()) return SelectConcat(stage, selection);
  if (!stage.Is<Contraction>()) return {};
  if (selection.is_cpu() || stage.As<Contraction>().result->type != DType::kFloat32) {
    return {SelectRegisterGemm(stage, selection)};
  }
  if (selection.has_tensor_cores()) return {SelectTensorCoreGemm(stage, selection)};
  return {SelectTiledGemm(stage, selection)};
}

}  // namespace foldc
