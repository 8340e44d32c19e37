#include "tests/support/graphs.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "compiler/io/load.h"
#include "compiler/ir/clone.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/evaluator.h"
#include "passes/optimize.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

// Named dimensions get different sizes, so that confusing two of them shows.
std::vector<Datum> SampleInputs(const Graph& graph, int round) {
  std::mt19937 random(round);
  std::map<std::string, int64_t> sizes;
  std::vector<Datum> inputs;
  for (const Port& port : graph.input_ports()) {
    Shape shape;
    for (const Dim& size : port.declared.dims.value_or(Dims())) {
      const int64_t next = round == 0 ? 1 : 2 + std::ssize(sizes);
      shape.push_back(size.is_number() ? size.number()
                                       : sizes.try_emplace(size.ToString(), next).first->second);
    }
    const DType dtype = port.declared.dtype;
    if (!IsNumeric(dtype)) return {};
    std::vector<double> values(Count(shape));
    for (double& value : values) {
      value = IsFloat(dtype) ? std::normal_distribution<double>(0, 2)(random)
                             : static_cast<double>(random() % 4);
    }
    if (dtype == DType::kBool && values.size() == 1) values[0] = round;
    inputs.emplace_back(TensorOfDoubles(dtype, shape, values));
  }
  return inputs;
}

bool IsClose(const Tensor& got, const Tensor& wanted) {
  if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape()) return false;
  if (!IsFloat(got.dtype())) return got.IsIdenticalTo(wanted);
  const double tolerance = BitsOf(got.dtype()) < 32 ? 2e-2 : 1e-4;
  return std::ranges::equal(ToDoubles(got), ToDoubles(wanted), [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           std::abs(a - b) <= tolerance * (1 + std::abs(b));
  });
}

std::vector<Tensor> TensorsOf(absl::Span<const Datum> data) {
  std::vector<Tensor> tensors;
  for (const Datum& datum : data) {
    if (datum.is_tensor()) tensors.push_back(datum.tensor());
    if (datum.is_sequence())
      tensors.insert(tensors.end(), datum.sequence().begin(), datum.sequence().end());
  }
  return tensors;
}

std::string Difference(Model original, const Model& changed) {
  if (!ApplyInterface(original, {}).ok()) return "";
  for (int round = 0; round < 2; ++round) {
    const std::vector<Datum> inputs = SampleInputs(*original.graph, round);
    if (inputs.size() != original.graph->inputs().size()) continue;
    const auto wanted = EvaluateGraph(*original.graph, inputs);
    if (!wanted.ok()) continue;
    Model runnable = CloneModel(changed);
    if (const auto ready = ApplyInterface(runnable, {}); !ready.ok()) return ErrorOf(ready);
    const auto got = EvaluateGraph(*runnable.graph, inputs);
    if (!got.ok()) return "the result does not run: " + ErrorOf(got);
    if (std::ranges::any_of(original.graph->Nodes(),
                            [](const Node* node) { return IsRandom(*node); }))
      continue;
    if (!std::ranges::equal(TensorsOf(*got), TensorsOf(*wanted), IsClose))
      return "the graphs compute different results";
  }
  return "";
}

class OutcomeMatcher {
 public:
  using is_gtest_matcher = void;
  using Test = std::function<bool(const PassOutcome&, std::ostream&)>;

  OutcomeMatcher(std::string description, Test test)
      : description_(std::move(description)), test_(std::move(test)) {}

  bool MatchAndExplain(const PassOutcome& outcome, std::ostream* out) const {
    std::ostringstream unread;
    return test_(outcome, out == nullptr ? unread : *out);
  }
  void DescribeTo(std::ostream* out) const { *out << description_; }
  void DescribeNegationTo(std::ostream* out) const { *out << "not: " << description_; }

 private:
  std::string description_;
  Test test_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const PassOutcome& outcome) {
  return out << "\n"
             << outcome.after << "\nreasons: " << outcome.reasons << "\nerror: " << outcome.error;
}

PassOutcome RunPass(std::string_view names, std::string_view text, int opset,
                    const PassOptions& options) {
  if (names == "all") return RunPass(OptimizePasses(), text, opset, options);
  std::vector<Pass> passes;
  for (const std::string_view name : absl::StrSplit(names, ' ', absl::SkipEmpty())) {
    const auto* pass = std::ranges::find(OptimizePasses(), name, &Pass::name);
    if (pass == OptimizePasses().end()) ThrowIfError(Invalid("there is no pass ", name));
    passes.push_back(*pass);
  }
  return RunPass(passes, text, opset, options);
}

PassOutcome RunPass(absl::Span<const Pass> passes, std::string_view text, int opset,
                    const PassOptions& options) {
  Model original = ValueOf(ParseModelText(text, opset));
  Model model = CloneModel(original);
  PassOptions verified = options;
  verified.verify = true;
  Journal journal;
  PassOutcome outcome = {.before = CanonicalText(original), .opset = opset};
  outcome.error = ErrorOf(RunPasses(model, passes, verified, &journal));
  if (!outcome.error.empty()) return outcome;
  outcome.after = CanonicalText(model);
  for (const Fate& fate : journal.fates) {
    for (const Remark& remark : fate.remarks)
      absl::StrAppend(&outcome.reasons, remark.reason, "; ", remark.remedy, "\n");
  }
  outcome.error = Difference(std::move(original), model);
  return outcome;
}

testing::Matcher<const PassOutcome&> Becomes(std::string_view text) {
  return OutcomeMatcher(absl::StrCat("becomes ", text),
                        [text = std::string(text)](const PassOutcome& outcome, std::ostream& out) {
                          const std::string wanted =
                              CanonicalText(ValueOf(ParseModelText(text, outcome.opset)));
                          out << "\nwanted:\n" << wanted;
                          return outcome.error.empty() && outcome.after == wanted;
                        });
}

testing::Matcher<const PassOutcome&> IsUnchanged() { return IsUnchangedBecause(""); }

testing::Matcher<const PassOutcome&> IsUnchangedBecause(std::string_view reason) {
  return OutcomeMatcher(
      absl::StrCat("is unchanged: ", reason),
      [reason = std::string(reason)](const PassOutcome& outcome, std::ostream& /*out*/) {
        return outcome.error.empty() && outcome.after == outcome.before &&
               absl::StrContains(outcome.reasons, reason);
      });
}

testing::Matcher<const PassOutcome&> FailsWith(std::string_view message) {
  return OutcomeMatcher(
      absl::StrCat("fails with ", message),
      [message = std::string(message)](const PassOutcome& outcome, std::ostream& /*out*/) {
        return !outcome.error.empty() && absl::StrContains(outcome.error, message);
      });
}

}  // namespace foldc
