#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "compiler/ops/ngrams.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

using Strings = std::vector<std::string>;

absl::Status CheckStrings(const Call& call, int index) {
  if (call.dtype(index) == DType::kString) return absl::OkStatus();
  return Invalid("input ", index, " is ", call.dtype(index), ", not string");
}

Strings StringList(const Call& call, std::string_view name) {
  const auto* list = call.attributes().Find<Strings>(name);
  return list == nullptr ? Strings() : *list;
}

absl::Status StringConcat(Call& call) {
  for (const int index : {0, 1}) FOLDC_RETURN_IF_ERROR(CheckStrings(call, index));
  FOLDC_ASSIGN_OR_RETURN(const Shape shape,
                         Broadcast(call.input(0).shape(), call.input(1).shape()));
  FOLDC_ASSIGN_OR_RETURN(const Tensor a, BroadcastTo(call, call.input(0), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor b, BroadcastTo(call, call.input(1), shape));
  FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(a.byte_size() + b.byte_size())));
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(DType::kString, shape));
  std::ranges::transform(a.strings(), b.strings(), output.mutable_strings().begin(), std::plus{});
  return call.Return(output);
}

// As Python's str.split, where an empty delimiter means runs of white space.
Strings SplitText(std::string_view text, std::string_view delimiter, int64_t most) {
  const int splits = most < 0 ? INT32_MAX : static_cast<int>(std::min<int64_t>(most, INT32_MAX));
  if (!delimiter.empty()) return absl::StrSplit(text, absl::MaxSplits(delimiter, splits));
  Strings words;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    const size_t end = std::ssize(words) == splits
                           ? text.size()
                           : std::ranges::find_if(text, absl::ascii_isspace) - text.begin();
    words.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return words;
}

absl::Status StringSplit(Call& call) {
  FOLDC_RETURN_IF_ERROR(CheckStrings(call, 0));
  std::vector<Strings> rows;
  std::vector<int64_t> counts;
  for (const std::string& text : call.input(0).strings()) {
    rows.push_back(SplitText(text, call.attributes().String("delimiter", ""),
                             call.attributes().Int("maxsplit", -1)));
    counts.push_back(std::ssize(rows.back()));
  }
  Shape shape = call.input(0).shape();
  FOLDC_RETURN_IF_ERROR(call.ReturnOr(call.TensorOf(DType::kInt64, shape, counts), 1));
  shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(DType::kString, shape));
  for (int64_t i = 0; i < std::ssize(rows); ++i)
    std::ranges::move(rows[i], output.mutable_strings().begin() + (i * shape.back()));
  return call.Return(output);
}

absl::Status StringNormalizer(Call& call) {
  FOLDC_RETURN_IF_ERROR(CheckStrings(call, 0));
  Shape shape = call.input(0).shape();
  if (shape.empty() || shape.back() != Count(shape))
    return Invalid("its input is not one row of strings");
  const Strings stop_words = StringList(call, "stopwords");
  const bool exact = call.attributes().Int("is_case_sensitive", 0) != 0;
  const std::string_view action = call.attributes().String("case_change_action", "NONE");
  const bool folds_case = action != "NONE" || (!exact && !stop_words.empty());
  const auto is_ascii = [](const std::string& word) {
    return std::ranges::all_of(word, absl::ascii_isascii);
  };
  if (folds_case && !(std::ranges::all_of(call.input(0).strings(), is_ascii) &&
                      std::ranges::all_of(stop_words, is_ascii))) {
    return Declined("the case of letters outside ASCII depends on the locale");
  }
  Strings kept;
  for (std::string word : call.input(0).strings()) {
    const auto matches = [&](const std::string& stop) {
      return exact ? stop == word : absl::EqualsIgnoreCase(stop, word);
    };
    if (std::ranges::any_of(stop_words, matches)) continue;
    if (action == "LOWER") absl::AsciiStrToLower(&word);
    if (action == "UPPER") absl::AsciiStrToUpper(&word);
    kept.push_back(std::move(word));
  }
  if (kept.empty()) kept.emplace_back();
  shape.back() = std::ssize(kept);
  return call.Return(Tensor::OfStrings(shape, std::move(kept)));
}

// The column of each n-gram.
using Vocabulary = std::map<Strings, int64_t>;

Vocabulary VocabularyOf(const NgramsView& view, const Strings& pool) {
  Vocabulary vocabulary;
  for (const NgramsView::Group& group : view.groups) {
    auto first = pool.begin() + group.first;
    for (const int64_t column : group.columns) {
      vocabulary.emplace(Strings(first, first + group.length), column);
      first += group.length;
    }
  }
  return vocabulary;
}

void CountNgrams(const NgramsView& view, const Vocabulary& vocabulary,
                 std::span<const std::string> tokens, std::span<float> counts) {
  for (const NgramsView::Group& group : view.groups) {
    const int64_t n = group.length;
    const int64_t most_skipped = n == 1 ? 0 : std::min(view.most_skipped, std::ssize(tokens));
    for (int64_t step = 1; step <= most_skipped + 1; ++step) {
      for (int64_t first = 0; first + ((n - 1) * step) < std::ssize(tokens); ++first) {
        Strings ngram(n);
        for (int64_t i = 0; i < n; ++i) ngram[i] = tokens[first + (i * step)];
        if (const auto found = vocabulary.find(ngram); found != vocabulary.end())
          ++counts[found->second];
      }
    }
  }
}

absl::Status TfIdfVectorizer(Call& call) {
  Strings pool = StringList(call, "pool_strings");
  for (const int64_t token : call.attributes().IntList("pool_int64s"))
    pool.push_back(absl::StrCat(token));
  FOLDC_ASSIGN_OR_RETURN(const NgramsView view, ReadNgrams(call, std::ssize(pool)));
  const Vocabulary vocabulary = VocabularyOf(view, pool);
  FOLDC_ASSIGN_OR_RETURN(const Tensor tokens, Cast(call.input(0), DType::kString));
  if (tokens.rank() != 1 && tokens.rank() != 2)
    return Invalid("its input has rank ", tokens.rank());
  Shape shape = tokens.shape();
  const int64_t width = view.width;
  const int64_t length = std::exchange(shape.back(), width);
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.AllocateZeros(DType::kFloat32, shape));
  for (int64_t row = 0; row < output.count() / width; ++row) {
    const std::span<float> counts = output.mutable_values<float>().subspan(row * width, width);
    CountNgrams(view, vocabulary, std::span(tokens.strings()).subspan(row * length, length),
                counts);
    for (int64_t i = 0; i < width && view.mode != NgramsView::Mode::kTf; ++i) {
      if (view.mode == NgramsView::Mode::kIdf) counts[i] = std::min(counts[i], 1.0F);
      if (!view.weights.empty()) counts[i] *= view.weights[i];
    }
  }
  return call.Return(output);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"StringConcat", 2, StringConcat, kAnyTensors},
    {"StringNormalizer", 1, StringNormalizer, kAnyTensors},
    {"StringSplit", 1, StringSplit, kAnyTensors},
    {"TfIdfVectorizer", 1, TfIdfVectorizer, kAnyTensors},
});

}  // namespace

Kernels StringKernels() { return kKernels; }

}  // namespace foldc
