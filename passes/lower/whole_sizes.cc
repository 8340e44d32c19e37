// Exporters compute sizes in floats: floor(h * 0.5), or a Range up to float(w). Where that is
// exact, integers give the same, inference follows them, and the host need not wait for the device.
#include <algorithm>
#include <cmath>

#include "compiler/base/limits.h"
#include "compiler/ops/operands.h"
#include "compiler/tensor/elements.h"
#include "passes/lower/passes.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

// Floats hold sizes below 65,536 exactly in such fractions.
constexpr int64_t kFinestFraction = 256;
constexpr int kLongestChain = 12;

struct Fraction {
  Value* numerator = nullptr;  // int64
  int64_t denominator = 1;
  // The float is only near a fraction such as a third, but not across a whole number from it.
  bool is_exact() const { return kFinestFraction % denominator == 0; }
};
using MaybeFraction = std::optional<Fraction>;

// Without a rewriter it only finds out whether there is a fraction, and numerators are null.
class FractionBuilder {
 public:
  explicit FractionBuilder(Rewriter* rewriter) : rewriter_(rewriter) {}

  MaybeFraction Of(const Value& value, int depth = 0) const {
    if (value.dtype() != DType::kFloat32 && value.dtype() != DType::kFloat64) return std::nullopt;
    if (value.constant() != nullptr) return OfConstant(*value.constant());
    const Node* node = value.producer();
    if (node == nullptr || node->num_inputs() == 0 || depth > kLongestChain) return std::nullopt;
    if (node->Is("Cast") && IsInteger(node->input(0)->dtype())) {
      const Dims known = KnownElements(*node->input(0)).value_or(Dims(1));
      if (std::ranges::any_of(known, &Dim::is_unknown)) return std::nullopt;
      return Fraction{As(node->input(0), DType::kInt64)};
    }
    if (IsAnyOf(*node, "Add Sub Mul Min Max Concat")) return Combined(*node, depth);
    if (!IsAnyOf(*node,
                 "Cast Ceil Div Floor Gather ReduceMax ReduceMin Reshape Slice Squeeze Unsqueeze"))
      return std::nullopt;
    const MaybeFraction x = Of(*node->input(0), depth + 1);
    if (!x || node->Is("Cast")) return x;
    if (IsAnyOf(*node, "Floor Ceil")) return Rounded(*x, node->Is("Ceil"));
    if (node->Is("Div")) return Divided(*x, *node);
    std::vector<Value*> inputs(node->inputs().begin(), node->inputs().end());
    inputs[0] = x->numerator;
    return Fraction{Like(*node, inputs), x->denominator};
  }

  Value* As(Value* value, DType type) const {
    if (rewriter_ == nullptr) return nullptr;
    return rewriter_->Emit("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  }

  // Whatever the model's opset: some of these took integers only later.
  Value* With(std::string_view op, Value* value, int64_t number) const {
    if (rewriter_ == nullptr) return nullptr;
    return Binary(op, value, rewriter_->Constant(Tensor::Scalar(number), "whole"));
  }

 private:
  static constexpr int kOpset = 13;

  Value* Binary(std::string_view op, Value* a, Value* b) const {
    if (rewriter_ == nullptr) return nullptr;
    return rewriter_->Insert({.type = std::string(op), .opset = kOpset}, {a, b}, {}, 1).output();
  }

  Value* Like(const Node& node, ValueSpan inputs) const {
    if (rewriter_ == nullptr) return nullptr;
    OpName op = node.op();
    if (IsAnyOf(node, "Min Max")) op.opset = kOpset;
    return rewriter_->Insert(op, inputs, node.attributes(), 1).output();
  }

  MaybeFraction OfConstant(const Tensor& tensor) const {
    if (tensor.count() > kMaxKnownElements) return std::nullopt;
    std::vector<double> numbers = ToDoubles(tensor);
    const auto is_whole = [](double x) { return x == std::floor(x) && std::fabs(x) <= 0x1p20; };
    for (int64_t denominator = 1; denominator <= kFinestFraction; denominator *= 2) {
      if (std::ranges::all_of(numbers, is_whole)) {
        const Tensor whole = TensorOfDoubles(DType::kInt64, tensor.shape(), numbers);
        return Fraction{rewriter_ == nullptr ? nullptr : rewriter_->Constant(whole, "whole"),
                        denominator};
      }
      for (double& number : numbers) number *= 2;
    }
    return std::nullopt;
  }

  MaybeFraction Combined(const Node& node, int depth) const {
    std::vector<Fraction> parts;
    int64_t denominator = 1;
    for (const Value* input : node.inputs()) {
      const MaybeFraction part = Of(*input, depth + 1);
      if (!part || !part->is_exact()) return std::nullopt;
      denominator = node.Is("Mul") ? denominator * part->denominator
                                   : std::max(denominator, part->denominator);
      parts.push_back(*part);
    }
    if (denominator > kFinestFraction) return std::nullopt;
    std::vector<Value*> inputs;
    inputs.reserve(parts.size());
    for (const Fraction& part : parts) {
      inputs.push_back(node.Is("Mul")
                           ? part.numerator
                           : With("Mul", part.numerator, denominator / part.denominator));
    }
    return Fraction{Like(node, inputs), denominator};
  }

  static MaybeFraction Divided(const Fraction& x, const Node& division) {
    const double by = ScalarOf(division.input(1)).value_or(0);
    if (!x.is_exact() || division.input(1)->rank() > division.input(0)->rank() || by < 1 ||
        by > 0x1p16 || by != std::floor(by))
      return std::nullopt;
    return Fraction{x.numerator, x.denominator * static_cast<int64_t>(by)};
  }

  Fraction Rounded(const Fraction& x, bool up) const {
    Value* raised = With("Add", x.numerator, up ? x.denominator - 1 : 0);
    return {With("Div", Binary("Sub", raised, With("Mod", raised, x.denominator)), x.denominator)};
  }

  Rewriter* rewriter_;
};

}  // namespace

bool ComputeSizesInIntegers(Node& node, Rewriter& rewriter) {
  const bool is_range = node.Is("Range");
  const bool fits = std::ranges::all_of(node.inputs(), [&](const Value* input) {
    const MaybeFraction found = FractionBuilder(nullptr).Of(*input);
    return found && (!is_range || found->denominator == 1);
  });
  const DType type = node.output()->dtype();
  if (!fits || (!is_range && type != DType::kInt64 && type != DType::kInt32)) return false;
  const FractionBuilder builder(&rewriter);
  std::vector<Value*> whole;
  for (const Value* input : node.inputs()) {
    const Fraction x = builder.Of(*input).value_or(Fraction());
    whole.push_back(builder.With("Div", x.numerator, x.denominator));
  }
  Value* result = is_range ? rewriter.Emit("Range", whole) : whole[0];
  rewriter.Replace(node.output(), builder.As(result, type));
  return true;
}

}  // namespace foldc
