// Operators that read or change only shapes and types, or make a tensor from a few numbers.
#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/onnx/fields.h"
#include "compiler/onnx/sparse_tensor.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/quantization.h"
#include "compiler/ops/settings.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

absl::Status Identity(Call& call) { return call.Return(call.inputs()[0]); }

absl::Status ShapeOf(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const AxisRange range, ReadShapeRange(call));
  return call.Return(
      Tensor::Vector(IntSpan(call.input(0).shape()).subspan(range.begin, range.end - range.begin)));
}

absl::Status Size(Call& call) { return call.Return(Tensor::Scalar(call.input(0).count())); }

absl::Status Reshape(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const Dims shape, ReadReshape(call));
  return call.Return(call.input(0).Reshaped(FixedShape(shape)));
}

absl::Status ConstantOfShape(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const Shape shape, call.KnownInts(0));
  FOLDC_ASSIGN_OR_RETURN(const Tensor value, ReadFillValue(call));
  return call.ReturnOr(BroadcastTo(call, value, shape));
}

absl::Status IntegerRange(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const int64_t start, call.KnownInt(0));
  FOLDC_ASSIGN_OR_RETURN(const int64_t limit, call.KnownInt(1));
  FOLDC_ASSIGN_OR_RETURN(const int64_t delta, call.KnownInt(2));
  // Unsigned, since the distance may not fit.
  const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
  const uint64_t distance = static_cast<uint64_t>(std::max(start, limit)) - std::min(start, limit);
  const bool empty = delta > 0 ? limit <= start : limit >= start;
  const auto count =
      static_cast<int64_t>(empty ? 0 : std::min<uint64_t>(((distance - 1) / step) + 1, INT64_MAX));
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), {count}));
  std::vector<uint64_t> values(count);
  for (size_t i = 0; i < values.size(); ++i) values[i] = start + (i * delta);
  return call.ReturnOr(call.TensorOf(call.dtype(0), {count}, values));
}

absl::Status Range(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const double start, call.KnownNumber(0));
  FOLDC_ASSIGN_OR_RETURN(const double limit, call.KnownNumber(1));
  FOLDC_ASSIGN_OR_RETURN(const double delta, call.KnownNumber(2));
  if (delta == 0) return Invalid("its delta is 0");
  if (!IsFloat(call.dtype(0))) return IntegerRange(call);
  const double steps = std::ceil((limit - start) / delta);
  if (std::isnan(steps)) return Invalid("its length is not a number");
  const auto count = static_cast<int64_t>(std::clamp(steps, 0.0, 0x1p62));
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), {count}));
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = start + (static_cast<double>(i) * delta);
  return call.ReturnOr(call.TensorOf(call.dtype(0), {count}, values));
}

// In pieces that start on whole bytes of both types.
absl::StatusOr<Tensor> CastNumbers(Call& call, const Tensor& input, DType type,
                                   CastOptions options) {
  constexpr int64_t kPiece = 1 << 14;
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(type, input.shape()));
  const int64_t count = input.count();
  call.ParallelFor(CeilDiv(count, kPiece), kPiece, [&](int64_t begin, int64_t end) {
    CastElements(input, output, begin * kPiece, std::min(end * kPiece, count), options);
  });
  return output;
}

absl::Status CastTo(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(call, "to", call.dtype(1)));
  if (type == input.dtype()) return call.Return(input);
  const CastOptions options = ReadCastOptions(call);
  if (IsNumeric(type) && IsNumeric(input.dtype()))
    return call.ReturnOr(CastNumbers(call, input, type, options));
  FOLDC_RETURN_IF_ERROR(call.CheckSize(type, input.shape()));
  return call.ReturnOr(Cast(input, type, options));
}

absl::Status BitCast(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(call, "to", DType::kUndefined));
  if (BitsOf(type) == 0 || BitsOf(type) != BitsOf(input.dtype())) {
    return Invalid(input.dtype(), " and ", type, " differ in width");
  }
  return call.Return(Tensor(type, input.shape(), input.bytes()));
}

// Loading leaves only the sparse ones as nodes.
absl::Status SparseConstant(Call& call) {
  const auto* value = call.attributes().Find<OpaqueAttribute>("sparse_value");
  if (value == nullptr) return Invalid("it has no value");
  const ProtoSource source{.file = Bytes::Copy(value->proto.data(), value->proto.size())};
  const absl::StatusOr<Tensor> dense =
      ReadSparseTensor(TextField(source.file.view(), AttributeField::kSparseTensor), source);
  return dense.ok() ? call.Return(*dense) : Declined(dense.status().message());
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"BitCast", 1, BitCast, kAnyTensors},
    {"Cast", 1, CastTo, kAnyTensors, Role::kCasts},
    {"CastLike", 2, CastTo, kAnyTensors, Role::kCasts},
    {"Constant", 0, SparseConstant},
    {"ConstantOfShape", 1, ConstantOfShape, Role::kSelects},
    {"Flatten", 1, Reshape, kAnyTensors, Role::kSelects},
    {"Identity", 1, Identity, kAnyData, Role::kSelects},
    {"Range", 3, Range, Role::kSums},
    {"Reshape", 2, Reshape, kAnyTensors, Role::kSelects},
    {"Shape", 1, ShapeOf, kAnyTensors, Role::kIgnores},
    {"Size", 1, Size, kAnyTensors, Role::kIgnores},
    {"Squeeze", 1, Reshape, kAnyTensors, Role::kSelects},
    {"Unsqueeze", 1, Reshape, kAnyTensors, Role::kSelects},
    {"foldc.ReadSizes", 1, Identity, Role::kUnknown},
});

}  // namespace

Kernels ShapeKernels() { return kKernels; }

}  // namespace foldc
