// Where inference cannot express a size, ordinary nodes compute it on the device and a
// foldc.ReadSizes node gives it a symbol.
#include <algorithm>

#include "compiler/base/limits.h"
#include "compiler/infer/infer.h"
#include "compiler/ops/definitions/body.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/resize.h"
#include "passes/lower/passes.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

// The axes of the node's outputs whose sizes inference cannot express.
Ints UnknownAxes(const Node& node) {
  const auto is_static = [](const Value* value) {
    return value == nullptr || value->type().StaticShape();
  };
  const auto has_rank = [](const Value* value) { return value == nullptr || value->rank() >= 0; };
  if (std::ranges::all_of(node.outputs(), is_static) ||
      !std::ranges::all_of(node.inputs(), has_rank))
    return {};
  Ints axes;
  for (const Type& type : InferOutputs(node).value_or(std::vector<Type>())) {
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.dim(axis).is_unknown()) axes.push_back(axis);
    }
  }
  return axes;
}

Value* Inlined(const Node& node, Body& body, Term result, Rewriter& rewriter) {
  body.Return({result}).IgnoreError();
  return rewriter.Inline(*body.Finish().value(), node.inputs())[0];
}

// What a Reshape's target means: 0 copies a size, and -1 takes what is left.
Term ResolvedTarget(const Body& body, int64_t count) {
  Term target = body.in(1);
  const Term zero = body.Scalar(0);
  if (body.attributes().Int("allowzero", 0) == 0) {
    Dims copied = body.shape_of(0);
    copied.resize(count, 0);
    target = Equal(target, zero).Where(body.Vector(copied), target);
  }
  const Term others = Max(target.Apply("Abs").Reduce("ReduceProd", {0}, true), body.Scalar(1));
  return Less(target, zero).Where(body.in(0).Apply("Size") / others, target);
}

// `list` with a symbol for each element of `known` that is unknown, read from `values`.
Term WithSymbols(Body& body, Term list, Term values, DimSpan known) {
  Ints unknown;
  Terms parts;
  for (int64_t i = 0; i < std::ssize(known); ++i) {
    if (known[i].is_unknown()) unknown.push_back(i);
    parts.push_back(list.Slice(0, i, 1));
  }
  const Dims read = body.Read(values.Take(values.List(unknown)), std::ssize(unknown));
  for (size_t i = 0; i < unknown.size(); ++i) parts[unknown[i]] = body.Vector({read[i]});
  return Concat(parts, 0);
}

// Pads may be negative. The host reads how far each axis starts before and after its input, and the
// size of the result, from which the other pad follows.
Term PadsWithSymbols(Body& body, Term pads, DimSpan known, IntSpan axes) {
  const int64_t count = std::ssize(axes);
  const Term begin = pads.Slice(0, 0, count);
  const Term input = body.in(0).Apply("Shape").Take(pads.List(axes));
  Dims wanted(3 * count, 0);
  for (int64_t i = 0; i < count; ++i) {
    if (known[i].is_unknown()) wanted[i] = wanted[count + i] = Dim();
    if ((known[i] + known[count + i]).is_unknown()) wanted[(2 * count) + i] = Dim();
  }
  const Term zero = body.Vector(Dims(count, 0));
  const Term padded = input + begin + pads.Slice(0, count, count);
  const Term read =
      WithSymbols(body, Concat({begin, zero, padded}, 0),
                  Concat({Max(begin, zero), Max(zero - begin, zero), padded}, 0), wanted);
  const Term before = read.Slice(0, 0, count) - read.Slice(0, count, count);
  return Concat({before, read.Slice(0, 2 * count, count) - input - before}, 0);
}

bool ReadList(Node& node, int input, Rewriter& rewriter) {
  const Dims known = Operands(node).Sizes(input).value_or(Dims());
  if (std::ranges::none_of(known, &Dim::is_unknown)) return false;
  Body body(node);
  const Term list = body.in(input).As(DType::kInt64).Reshape({std::ssize(known)});
  Term read;
  if (node.Is("Pad")) {
    const Ints axes = body.has(3) ? body.KnownInts(3).value_or(Ints()) : AllAxes(body.rank(0));
    if (known.size() != 2 * axes.size() || 3 * axes.size() > kMaxKnownElements) return false;
    read = PadsWithSymbols(body, list, known, axes);
  } else {
    const Term values = node.Is("Reshape") ? ResolvedTarget(body, std::ssize(known)) : list;
    read = WithSymbols(body, list, values, known);
  }
  rewriter.SetInput(node, input, Inlined(node, body, read, rewriter));
  return true;
}

// The least n with n * step >= distance, for a positive step. A quotient of floats may round to a
// whole number that is one too small; three products of a few bits each tell that exactly.
Term FloatSteps(Term distance, Term step) {
  const Term steps = (distance / step).Apply("Round");
  for (int part = 0; part < 3; ++part) {
    const Term leading = step.As(DType::kBFloat16).As(DType::kFloat32);
    distance = distance - (steps * leading);
    step = step - leading;
  }
  return steps + Less(distance.Number(0), distance).Like(steps);
}

Term RangeOfReadLength(Body& body) {
  const DType type = body.dtype(0);
  DType working = IsFloat(type) ? DType::kFloat32 : DType::kInt64;
  if (type == DType::kFloat64) working = type;
  const auto operand = [&](int index) { return body.in(index).As(working).Reshape({}); };
  const Term start = operand(0);
  const Term delta = operand(2);
  const Term distance = Max((operand(1) - start) * delta.Apply("Sign"), start.Number(0));
  const Term step = Equal(distance, start.Number(0)).Where(start.Number(1), delta.Apply("Abs"));
  Term length;
  if (working == DType::kInt64) length = (distance + step - 1) / step;
  if (working == DType::kFloat32) length = FloatSteps(distance, step);
  if (working == DType::kFloat64) length = (distance / step).Apply("Ceil");
  return (start + (body.Iota(body.Read(length, 1)).As(working) * delta)).As(type);
}

// The c of a Slice from p to p + c on one axis, if its readers all broadcast it against c. They
// then accept only c positions or one at an end, and that one is what clamping c positions repeats.
std::optional<int64_t> LengthThatReadersNeed(const Node& slice, int64_t axis) {
  const Node* sum = slice.input(2)->ProducedBy("Add");
  if (sum == nullptr || slice.input(1)->type().StaticShape() != Shape{1} ||
      (slice.input(4) != nullptr && ScalarOf(slice.input(4)) != 1) ||
      std::ranges::count(sum->inputs(), slice.input(1)) != 1) {
    return std::nullopt;
  }
  const double added = ScalarOf(sum->input(sum->input(0) == slice.input(1) ? 1 : 0)).value_or(0);
  if (added < 2 || added > INT32_MAX) return std::nullopt;
  const auto length = static_cast<int64_t>(added);
  const bool all_need_it = std::ranges::all_of(slice.output()->uses(), [&](const Use& use) {
    return IsElementwise(*use.node) && use.node->graph().parent() == slice.graph().parent() &&
           use.node->output()->type().dim(axis - slice.output()->rank()).Is(length);
  });
  return all_need_it ? std::optional(length) : std::nullopt;
}

// A Slice by computed bounds gathers a range of positions on each axis that it cannot tell.
Term SliceByRanges(Body& body, IntSpan axes, IntSpan unknown_axes) {
  const Term zero = body.Scalar(0);
  Term result = body.in(0);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const auto bound = [&](int input) { return body.in(input).As(DType::kInt64).Slice(0, i, 1); };
    const Term stated_step = body.has(4) ? bound(4) : body.Vector({1});
    if (std::ranges::count(unknown_axes, axes[i]) == 0) {
      result = result.Apply("Slice", {bound(1), bound(2), result.List({axes[i]}), stated_step});
      continue;
    }
    const Term size = body.Scalar(body.dim(0, static_cast<int>(axes[i])));
    const auto position = [&](int input) {
      return Less(bound(input), zero).Where(Max(bound(input), -1 - size) + size, bound(input));
    };
    if (const std::optional<int64_t> length = LengthThatReadersNeed(body.node(), axes[i])) {
      const Term positions = Min(position(1), size) + body.Iota({*length});
      return result.Take(Max(Min(positions, size - 1), zero), axes[i]);
    }
    const Term step = Min(Max(stated_step, -1 - size), size + 1);
    const Term backward = Less(step, zero).Like(step);
    const Term start = Min(Max(position(1), zero), size - backward);
    const Term end = Min(Max(position(2), zero - backward), size - backward);
    const Term stride = step.Apply("Abs");
    const Term length = (Max((end - start) * step.Apply("Sign"), zero) + stride - 1) / stride;
    result = result.Take(start + (body.Iota(body.Read(Min(length, size), 1)) * step), axes[i]);
  }
  return result;
}

bool ReadSliceLengths(Node& node, IntSpan unknown_axes, Rewriter& rewriter) {
  const Operands operands(node);
  const absl::StatusOr<Dims> starts = operands.Sizes(1);
  if (!starts.ok()) return false;
  absl::StatusOr<Ints> axes =
      operands.has(3) ? operands.KnownInts(3) : AllAxes(std::ssize(*starts));
  if (axes.ok()) axes = NormalizeAxes(*axes, operands.rank(0));
  if (!axes.ok()) return rewriter.Missed(node, axes.status().message());
  Body body(node);
  rewriter.Replace(node.output(),
                   Inlined(node, body, SliceByRanges(body, *axes, unknown_axes), rewriter));
  return true;
}

// Coordinates need the scales, and the output its sizes: foldc.Resize takes both.
bool ReadResizedSizes(Node& node, Rewriter& rewriter) {
  const absl::StatusOr<ResizeView> view = ReadResize(node);
  if (!view.ok()) return rewriter.Missed(node, view.status().message());
  const auto* stated = node.attributes().Find<std::vector<float>>("scales");
  const bool has_scales = view->scales_input >= 0 || stated != nullptr;
  if (!has_scales && view->aspect_policy == "stretch") return ReadList(node, 3, rewriter);
  Body body(node);
  const Ints listed = node.attributes().IntList("axes", AllAxes(body.rank(0)));
  const Term input = body.in(0).Apply("Shape").Take(body.in(0).List(listed)).As(DType::kFloat32);
  Term scales = stated == nullptr
                    ? body.in(has_scales ? view->scales_input : 3)
                    : body.Constant(Tensor::Of<float>({std::ssize(*stated)}, *stated));
  if (!has_scales) {
    scales = (scales.As(DType::kFloat32) / input)
                 .Reduce(view->aspect_policy == "not_larger" ? "ReduceMin" : "ReduceMax", {0}, true)
                 .Expand({std::ssize(listed)});
  }
  const Term computed = ((input * scales) + (has_scales ? 0 : 0.5)).As(DType::kInt64);
  Dims known;
  Dims own;  // In the body's symbols.
  const Dims output = ReadResize(body).value_or(*view).OutputShape();
  for (const int64_t axis : listed) {
    known.push_back(output[axis < 0 ? axis + body.rank(0) : axis]);
    own.push_back(known.back().is_unknown() ? 0 : known.back());
  }
  Attributes attributes = node.attributes();
  attributes.Erase("scales");
  attributes.Erase("keep_aspect_ratio_policy");
  attributes.Set("coordinate_transformation_mode", std::string(view->transform));
  attributes.Set("nearest_mode", std::string(view->rounding));
  const Term sizes = WithSymbols(body, body.Vector(own), computed, known);
  const Term roi = view->transform == "tf_crop_and_resize" ? body.in(1) : Term();
  const Term resized = body.in(0).Apply("foldc.Resize", {roi, scales, sizes}, attributes);
  rewriter.Replace(node.output(), Inlined(node, body, resized, rewriter));
  return true;
}

}  // namespace

bool ReadUnknownSizes(Node& node, Rewriter& rewriter) {
  const Ints axes = UnknownAxes(node);
  if (axes.empty() || node.output() == nullptr) return false;
  if (node.Is("Slice")) return ReadSliceLengths(node, axes, rewriter);
  if (IsAnyOf(node, "Resize Upsample")) return ReadResizedSizes(node, rewriter);
  if (!node.Is("Range")) return ReadList(node, node.Is("ConstantOfShape") ? 0 : 1, rewriter);
  Body body(node);
  rewriter.Replace(node.output(), Inlined(node, body, RangeOfReadLength(body), rewriter));
  return true;
}

bool ShareReadSizes(Node& node, Rewriter& rewriter) {
  if (node.op().domain != "foldc") return false;
  Value* same = nullptr;
  for (const Use& use : node.input(0)->uses()) {
    if (use.node->op().domain == "foldc" && use.node->op().type == node.op().type &&
        &use.node->graph() == &node.graph() && use.node->IsBefore(node)) {
      same = use.node->output();
    }
  }
  const Dims known = KnownElements(*node.input(0)).value_or(Dims(1));
  if (std::ranges::none_of(known, &Dim::is_unknown)) same = node.input(0);
  if (same != nullptr) rewriter.Replace(node.output(), same);
  return same != nullptr;
}

}  // namespace foldc
