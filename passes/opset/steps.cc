#include "passes/opset/steps.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/tensor/elements.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

enum class Form : uint8_t { kInts, kOneInt, kScalarInt, kFloats, kFloat, kElement };

// An attribute that became an input.
struct Move {
  std::string_view ops;
  int version;
  std::string_view attribute;
  int input;
  Form form = Form::kInts;
};

constexpr auto kMoves = std::to_array<Move>({
    {"Upsample", 9, "scales", 1, Form::kFloats},
    {"Slice", 10, "starts", 1},
    {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},
    {"TopK", 10, "k", 1, Form::kOneInt},
    {"Clip", 11, "min", 1, Form::kElement},
    {"Clip", 11, "max", 2, Form::kElement},
    {"Pad", 11, "pads", 1},
    {"Pad", 11, "value", 2, Form::kElement},
    {"Dropout", 12, "ratio", 1, Form::kFloat},
    {"Squeeze Unsqueeze ReduceSum", 13, "axes", 1},
    {"Split", 13, "split", 1},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSumSquare",
     18, "axes", 1},
    {"DFT", 20, "axis", 2, Form::kScalarInt},
});

absl::Status ToInput(Step& step, const Move& move) {
  const Attributes& given = step.attributes;
  const std::string_view name = move.attribute;
  if (!given.Has(name)) return absl::OkStatus();
  const DType type = move.form == Form::kElement ? step.input(0)->dtype() : DType::kFloat32;
  if (!IsNumeric(type)) return Declined("the type of its input is not known");
  Tensor tensor;
  if (move.form == Form::kInts) tensor = Tensor::Vector(given.IntList(name));
  if (move.form == Form::kOneInt) tensor = Tensor::Vector({given.Int(name, 0)});
  if (move.form == Form::kScalarInt) tensor = Tensor::Scalar(given.Int(name, 0));
  if (move.form == Form::kFloat || move.form == Form::kElement) {
    tensor = MakeScalar(type, given.Float(name, 0));
  }
  if (const auto* list = given.Find<std::vector<float>>(name)) {
    tensor = Tensor::Of<float>({std::ssize(*list)}, *list);
  }
  step.SetConstant(move.input, std::move(tensor), name);
  step.attributes.Erase(name);
  return absl::OkStatus();
}

absl::Status ToAttribute(Step& step, const Move& move) {
  const Value* input = step.input(move.input);
  if (input == nullptr) return absl::OkStatus();
  const Tensor* tensor = input->constant();
  if (tensor == nullptr) return Declined("its input ", move.attribute, " is not a constant");
  step.SetInput(move.input, nullptr);
  if (tensor->count() == 0) return absl::OkStatus();
  if (!IsNumeric(tensor->dtype())) return Declined("its input ", move.attribute, " is no number");
  const std::vector<double> reals = ToDoubles(*tensor);
  Attribute::Content content = static_cast<float>(reals[0]);
  if (move.form == Form::kInts) content = tensor->ToInts().value_or(Ints());
  if (move.form == Form::kFloats) content = std::vector<float>(reals.begin(), reals.end());
  if (move.form == Form::kOneInt || move.form == Form::kScalarInt)
    content = ElementAsInt(*tensor, 0);
  if (tensor->dtype() == DType::kFloat64 && static_cast<float>(reals[0]) != reals[0]) {
    return Declined("its input ", move.attribute, " does not fit a float");
  }
  step.attributes.Set(move.attribute, std::move(content));
  return absl::OkStatus();
}

// Whether the input is omitted, or a constant that holds only `number`.
bool IsAbsentOr(const Value* value, double number) {
  return value == nullptr ||
         (value->constant() != nullptr && UniformValue(*value->constant()) == number);
}

absl::Status Require(bool holds, std::string_view otherwise) {
  return holds ? absl::OkStatus() : Declined(otherwise);
}

absl::Status Variadic(Step& step) {
  const auto is_alike = [&](const Value* part) {
    return part->type().SurelySameShape(step.input(0)->type());
  };
  return Require(step.is_up() || std::ranges::all_of(step.inputs, is_alike), "it may broadcast");
}

absl::Status Scan(Step& /*step*/) { return Declined("Scan of opset 8 has a batch axis"); }

absl::Status Slice(Step& step) {
  FOLDC_RETURN_IF_ERROR(Require(IsAbsentOr(step.input(4), 1), "it has steps"));
  step.SetInput(4, nullptr);
  return absl::OkStatus();
}

// Before opset 11 the nearest element is the one below when enlarging, and above when shrinking.
absl::StatusOr<std::string> OldNearestMode(const Step& step, const Value* scales) {
  if (step.node.Is("Upsample")) return "floor";
  if (scales == nullptr || scales->constant() == nullptr)
    return Declined("it has no constant scales");
  const std::vector<double> factors = ToDoubles(*scales->constant());
  if (std::ranges::all_of(factors, [](double factor) { return factor >= 1; })) return "floor";
  if (std::ranges::all_of(factors, [](double factor) { return factor <= 1; })) return "ceil";
  return Declined("it both enlarges and shrinks");
}

Tensor NoFloats() { return Tensor::Of<float>({0}, {}); }

absl::Status Resize11(Step& step) {
  Value* scales = step.input(step.is_up() ? 1 : 2);
  Attributes& attributes = step.attributes;
  const std::string mode(attributes.String("mode", "nearest"));
  std::string nearest = "floor";
  if (mode == "nearest") {
    FOLDC_ASSIGN_OR_RETURN(nearest, OldNearestMode(step, scales));
  }
  if (step.is_up()) {
    step.inputs = {step.input(0), nullptr, scales};
    step.SetConstant(1, NoFloats(), "roi");
    attributes.Set("coordinate_transformation_mode", std::string("asymmetric"));
    attributes.Set("nearest_mode", nearest);
    return absl::OkStatus();
  }
  FOLDC_RETURN_IF_ERROR(
      Require(step.input(3) == nullptr && mode != "cubic" &&
                  attributes.String("coordinate_transformation_mode", "") == "asymmetric" &&
                  (mode != "nearest" || attributes.String("nearest_mode", "") == nearest),
              "it takes sizes, or places its samples in a newer way"));
  step.inputs = {step.input(0), scales};
  attributes = {{"mode", mode}};
  return absl::OkStatus();
}

absl::Status Upsample(Step& step) {
  step.op.type = "Resize";
  if (step.target == 10) return absl::OkStatus();
  step.op.opset = 11;
  return Resize11(step);
}

absl::Status Resize10(Step& step) {
  step.op.type = "Upsample";
  FOLDC_ASSIGN_OR_RETURN(const std::string nearest, OldNearestMode(step, step.input(1)));
  return Require(nearest == "floor", "it shrinks");
}

absl::Status Resize13(Step& step) {
  for (const int index : {1, 2}) {
    if (step.input(index) == nullptr) step.SetConstant(index, NoFloats(), "none");
  }
  return absl::OkStatus();
}

absl::Status Scatter(Step& step) {
  step.op.type = step.is_up() ? "ScatterElements" : "Scatter";
  return absl::OkStatus();
}

absl::Status Gemm(Step& step) {
  if (step.input(2) != nullptr || !IsNumeric(step.input(0)->dtype())) return absl::OkStatus();
  step.SetConstant(2, MakeScalar(step.input(0)->dtype(), 0), "zero");
  return absl::OkStatus();
}

absl::Status Clip(Step& step) {
  const std::optional<double> low = ScalarOf(step.input(1));
  const std::optional<double> high = ScalarOf(step.input(2));
  return Require(!low || !high || *low <= *high, "its minimum is above its maximum");
}

absl::Status Containers(Step& step) {
  const auto is_new = [&](const Value* value) {
    const Type::Kind newest = step.version == 16 ? Type::Kind::kOptional : Type::Kind::kSequence;
    return value != nullptr && value->type().kind == newest;
  };
  return Require(std::ranges::none_of(step.node.outputs(), is_new), "it gives more than tensors");
}

absl::Status Dropout(Step& step) {
  FOLDC_RETURN_IF_ERROR(Require(IsAbsentOr(step.input(2), 0), "it may be training"));
  step.SetInput(2, nullptr);
  return absl::OkStatus();
}

// Until opset 13 these take all axes from `axis` on as one.
absl::Status Softmax(Step& step) {
  Value* x = step.input(0);
  const int rank = x->rank();
  int64_t axis = step.attributes.Int("axis", step.is_up() ? 1 : -1);
  if (axis < 0 && rank >= 0) axis += rank;
  step.attributes.Set("axis", axis);
  bool is_last = axis == -1 || rank >= 0;
  for (int64_t later = axis + 1; later < rank; ++later) is_last &= x->type().dim(later).Is(1);
  if (is_last) return absl::OkStatus();
  if (step.is_up()) {
    step.inputs = {step.Emit(13, "Flatten", {x}, {{"axis", axis}})};
    step.attributes.Set("axis", int64_t{1});
    step.finish = [&step, shape = step.Emit(13, "Shape", {x})](Value* result) {
      if (step.target < 14) return step.Emit(13, "Reshape", {result, shape});
      return step.Emit(14, "Reshape", {result, shape}, {{"allowzero", int64_t{1}}});
    };
    return absl::OkStatus();
  }
  if (rank < 0) return Declined("the rank of its input is not known");
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  step.finish = [&step, order](Value* value) {
    return step.Emit(12, "Transpose", {value}, {{"perm", order}});
  };
  step.inputs = {step.finish(x)};
  step.attributes.Set("axis", int64_t{rank - 1});
  return absl::OkStatus();
}

absl::Status Quantization(Step& step) {
  if (step.is_up()) return absl::OkStatus();
  step.attributes.Erase("axis");
  const std::optional<Shape> shape = step.input(1)->type().StaticShape();
  return Require(shape && Count(*shape) == 1, "it has a scale for each channel");
}

// A size that is only known at run time is taken to be a size, as in inference.
absl::Status Reshape(Step& step) {
  const Dims target = KnownElements(*step.input(1)).value_or(Dims());
  if (std::ranges::count(target, Dim(0)) == 0) step.attributes.Erase("allowzero");
  return absl::OkStatus();
}

absl::Status ShapeOf(Step& step) {
  if (step.attributes.list().empty()) return absl::OkStatus();
  step.finish = [&step, given = std::exchange(step.attributes, {})](Value* all) {
    const auto bound = [&](std::string_view name, int64_t usual) {
      return step.rewriter.Constant(Tensor::Vector({given.Int(name, usual)}), name);
    };
    return step.Emit(14, "Slice", {all, bound("start", 0), bound("end", INT64_MAX)});
  };
  return absl::OkStatus();
}

absl::Status RoiAlign(Step& step) {
  constexpr std::string_view kName = "coordinate_transformation_mode";
  constexpr std::string_view kOldMode = "output_half_pixel";
  if (step.is_up()) step.attributes.Set(kName, std::string(kOldMode));
  FOLDC_RETURN_IF_ERROR(Require(step.attributes.String(kName, "") == kOldMode,
                                "it shifts its regions by half a pixel"));
  if (!step.is_up()) step.attributes.Erase(kName);
  return absl::OkStatus();
}

absl::Status Split(Step& step) {
  const int64_t parts = step.node.num_outputs();
  step.attributes.Erase("num_outputs");
  if (step.input(1) != nullptr) return absl::OkStatus();
  if (step.is_up()) step.attributes.Set("num_outputs", parts);
  const Dim size = step.input(0)->type().dim(step.attributes.Int("axis", 0));
  if (step.is_up() || !size.is_number() || size.number() % parts == 0) return absl::OkStatus();
  Ints sizes(parts, CeilDiv(size.number(), parts));
  sizes.back() = size.number() - ((parts - 1) * sizes[0]);
  step.SetConstant(1, Tensor::Vector(sizes), "split");
  return absl::OkStatus();
}

absl::Status Dft(Step& step) {
  if (!step.attributes.Has("axis") && step.input(2) == nullptr) {
    step.attributes.Set("axis", int64_t{step.is_up() ? 1 : -2});
  }
  return absl::OkStatus();
}

absl::Status GridSample(Step& step) {
  std::string mode(step.attributes.String("mode", "nearest"));
  if (mode != "nearest") step.attributes.Set("mode", step.is_up() ? mode.substr(2) : "bi" + mode);
  return Require(step.is_up() || step.input(0)->rank() == 4, "its input is no picture");
}

absl::Status GroupNormalization(Step& /*step*/) {
  return Declined("its scales are for each group before opset 21, and for each channel since");
}

struct Adapter {
  std::string_view ops;
  int version;
  absl::Status (*adapt)(Step& step);
  bool is_only_down = false;
};

constexpr auto kAdapters = std::to_array<Adapter>({
    {"Max Min Mean Sum", 8, Variadic},
    {"Scan", 9, Scan},
    {"Slice", 10, Slice, true},
    {"Upsample", 10, Upsample},
    {"Resize", 10, Resize10, true},
    {"Resize", 11, Resize11},
    {"Scatter ScatterElements", 11, Scatter},
    {"Gemm", 11, Gemm, true},
    {"Clip", 11, Clip, true},
    {"If Loop", 13, Containers, true},
    {"Identity", 14, Containers, true},
    {"If Loop Identity", 16, Containers, true},
    {"Dropout", 12, Dropout, true},
    {"Resize", 13, Resize13, true},
    {"Softmax LogSoftmax Hardmax", 13, Softmax},
    {"QuantizeLinear DequantizeLinear", 13, Quantization},
    {"Reshape", 14, Reshape, true},
    {"Shape", 15, ShapeOf, true},
    {"RoiAlign", 16, RoiAlign},
    {"Split", 18, Split},
    {"DFT", 20, Dft},
    {"GridSample", 20, GridSample},
    {"GroupNormalization", 21, GroupNormalization},
});

// A word that an attribute takes only on one side of a change.
struct Word {
  int version;
  std::string_view attribute;
  std::string_view word;
};

constexpr auto kWords = std::to_array<Word>({
    {13, "coordinate_transformation_mode", "tf_half_pixel_for_nn"},
    {18, "reduction", "max"},
    {18, "reduction", "min"},
    {19, "mode", "wrap"},
    {19, "coordinate_transformation_mode", "half_pixel_symmetric"},
});

// Axes count from the end only since opset 11.
absl::Status MakeAxesPositive(Step& step) {
  const Value* ranked = IsAnyOf(step.node, "Unsqueeze OneHot") ? step.node.output() : step.input(0);
  const bool is_list = step.attributes.Has("axes");
  Ints axes = step.attributes.IntList("axes", {step.attributes.Int("axis", 0)});
  if (std::ranges::all_of(axes, [](int64_t axis) { return axis >= 0; })) return absl::OkStatus();
  if (ranked == nullptr || ranked->rank() < 0)
    return Declined("it counts axes from an unknown end");
  for (int64_t& axis : axes) axis += axis < 0 ? ranked->rank() : 0;
  step.attributes.Set(is_list ? "axes" : "axis", is_list ? Attribute::Content(axes) : axes[0]);
  return absl::OkStatus();
}

}  // namespace

void Step::SetInput(int index, Value* value) {
  inputs.resize(std::max<size_t>(inputs.size(), index + 1));
  inputs[index] = value;
}

void Step::SetConstant(int index, Tensor tensor, std::string_view name) {
  SetInput(index, rewriter.Constant(std::move(tensor), name));
}

Value* Step::Emit(int opset, std::string_view type, ValueSpan operands, Attributes settings) const {
  const OpName name{.type = std::string(type), .opset = opset};
  return rewriter.Insert(name, operands, std::move(settings), 1).output();
}

absl::Status Adapt(Step& step) {
  for (const Word& word : kWords) {
    if (word.version == step.version && step.attributes.String(word.attribute, "") == word.word) {
      return Declined("its ", word.attribute, " is ", word.word);
    }
  }
  for (const Adapter& adapter : kAdapters) {
    if (adapter.version == step.version && IsAnyOf(step.node, adapter.ops) &&
        !(adapter.is_only_down && step.is_up())) {
      FOLDC_RETURN_IF_ERROR(adapter.adapt(step));
    }
  }
  for (const Move& move : kMoves) {
    if (move.version != step.version || !IsAnyOf(step.node, move.ops)) continue;
    FOLDC_RETURN_IF_ERROR(step.is_up() ? ToInput(step, move) : ToAttribute(step, move));
  }
  if (step.attributes.Has("axes")) step.attributes.Erase("noop_with_empty_axes");
  return step.op.opset < 11 && !step.is_up() ? MakeAxesPositive(step) : absl::OkStatus();
}

}  // namespace foldc
