#include "compiler/infer/preconditions.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

absl::Status CheckRange(const Node& node, std::string_view attribute, int64_t least, int64_t most) {
  const int64_t value = node.attributes().Int(attribute, least);
  if (value >= least && value <= most) return absl::OkStatus();
  return Invalid(attribute, " ", value, " is out of range");
}

bool IsTerm(std::string_view term) {
  return std::ranges::count(term, '*') <= 1 && std::ranges::all_of(term, [](char letter) {
           return letter == '*' || absl::ascii_isalpha(letter);
         });
}

}  // namespace

absl::Status CheckPreconditions(const Node& node) {
  FOLDC_RETURN_IF_ERROR(CheckRange(node, "axis", INT32_MIN, INT32_MAX));
  FOLDC_RETURN_IF_ERROR(CheckRange(node, "batch_dims", 0, kMaxRank));
  FOLDC_RETURN_IF_ERROR(CheckRange(node, "blocksize", 1, INT32_MAX));
  const Tensor* second = node.input(1) == nullptr ? nullptr : node.input(1)->constant();
  if (second == nullptr) return absl::OkStatus();
  if (node.Is("OneHot") && second->count() != 1) return Invalid("its depth is not one number");
  if (node.Is("SplitToSequence") && second->rank() == 0 && second->ToInts() < Ints{1}) {
    return Invalid("its split is not a positive integer");
  }
  return absl::OkStatus();
}

bool IsPlainEinsum(const Node& node) {
  const std::string_view given = node.attributes().String("equation", "");
  const std::string equation = absl::StrReplaceAll(given, {{" ", ""}, {"...", "*"}});
  const std::pair<std::string_view, std::string_view> sides =
      absl::StrSplit(equation, absl::MaxSplits("->", 1));
  const auto is_read = [&](char letter) { return absl::StrContains(sides.first, letter); };
  const std::vector<std::string_view> terms = absl::StrSplit(sides.first, ',');
  if (absl::StrContains(given, '*') || std::ssize(terms) != node.num_inputs() ||
      !IsTerm(sides.second) || !std::ranges::all_of(sides.second, is_read)) {
    return false;
  }
  std::optional<int64_t> ellipsis;
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (!IsTerm(terms[i])) return false;
    const int64_t rank = node.input(i)->rank();
    if (absl::StrContains(terms[i], '*')) {
      const int64_t hidden = rank - (std::ssize(terms[i]) - 1);
      if (hidden < 0 || ellipsis.value_or(hidden) != hidden) return false;
      ellipsis = hidden;
    } else if (rank != std::ssize(terms[i])) {
      return false;
    }
  }
  return true;
}

}  // namespace foldc
