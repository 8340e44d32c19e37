// Operators that pick elements by their values.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/ops/math.h"
#include "compiler/ops/settings.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

// A total order, with NaN after every number.
constexpr auto kBefore = []<typename T>(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(b)) return !std::isnan(a);
  }
  return a < b;
};

std::vector<int64_t> NonZeroPositions(const Tensor& tensor) {
  const bool strings = tensor.dtype() == DType::kString;
  const std::vector<double> values = strings ? std::vector<double>() : ToDoubles(tensor);
  std::vector<int64_t> positions;
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    if (strings ? !tensor.strings()[i].empty() : values[i] != 0) positions.push_back(i);
  }
  return positions;
}

absl::Status CheckOrdered(DType type) {
  if (IsNumeric(type) || type == DType::kString) return absl::OkStatus();
  return Declined("foldc does not evaluate it on ", type, " tensors");
}

absl::Status NonZero(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_RETURN_IF_ERROR(CheckOrdered(input.dtype()));
  if (input.rank() == 0)
    return Declined("ONNX and ONNX Runtime disagree on the NonZero of a scalar");
  const std::vector<int64_t> positions = NonZeroPositions(input);
  const Ints strides = DenseStrides(input.shape());
  std::vector<int64_t> coordinates;
  for (int axis = 0; axis < input.rank(); ++axis) {
    for (const int64_t position : positions)
      coordinates.push_back(position / strides[axis] % input.dim(axis));
  }
  return call.ReturnOr(
      call.TensorOf(DType::kInt64, {input.rank(), std::ssize(positions)}, coordinates));
}

// An input, and the axis that an operator works along: without one, all elements in a row.
struct Along {
  Tensor tensor;
  int axis = 0;
};

absl::StatusOr<Along> ReadOptionalAxis(const Call& call) {
  const Tensor& input = call.input(0);
  if (!call.attributes().Has("axis")) return Along{.tensor = input.Reshaped({input.count()})};
  FOLDC_ASSIGN_OR_RETURN(const int axis, call.Axis(0));
  return Along{.tensor = input, .axis = axis};
}

absl::Status Compress(Call& call) {
  if (call.dtype(1) != DType::kBool) return Invalid("its condition is ", call.dtype(1));
  FOLDC_ASSIGN_OR_RETURN(const Along input, ReadOptionalAxis(call));
  std::vector<int64_t> positions = NonZeroPositions(call.input(1));
  std::erase_if(positions,
                [&](int64_t position) { return position >= input.tensor.dim(input.axis); });
  return call.ReturnOr(TakeAlong(call, input.tensor, input.axis, positions));
}

absl::Status TopK(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const TopKView view, ReadTopK(call));
  const int64_t k = view.k.Fixed();
  FOLDC_ASSIGN_OR_RETURN(Rows rows, Rows::Over(call, call.input(0), {view.axis}));
  Shape shape = rows.tensor.shape();
  shape.back() = k;
  FOLDC_ASSIGN_OR_RETURN(Tensor values, call.Allocate(call.dtype(0), shape));
  FOLDC_ASSIGN_OR_RETURN(Tensor indices, call.Allocate(DType::kInt64, shape));
  if (k == 0) rows.count = 0;
  const Copier copier(rows.tensor, values);
  WithWideType(call.dtype(0), [&]<typename T>(T) {
    ForEachRow<T>(call, rows, [&](int64_t index, std::span<T> row) {
      Ints order = AllAxes(rows.length);
      std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](int64_t a, int64_t b) {
        if (kBefore(row[a], row[b])) return !view.largest;
        return kBefore(row[b], row[a]) ? view.largest : a < b;
      });
      for (int64_t i = 0; i < k; ++i) {
        indices.mutable_values<int64_t>()[(index * k) + i] = order[i];
        copier.Copy((index * k) + i, (index * rows.length) + order[i], 1);
      }
    });
  });
  FOLDC_RETURN_IF_ERROR(call.ReturnOr(rows.Restore(call, values)));
  return call.ReturnOr(rows.Restore(call, indices), 1);
}

// Whether one slice along a tensor's first axis sorts before another.
using SliceOrder = std::function<bool(int64_t, int64_t)>;

template <typename T>
SliceOrder OrderOf(std::vector<T> elements, int64_t length) {
  return [elements = std::move(elements), length](int64_t a, int64_t b) {
    const std::span<const T> all = elements;
    return std::ranges::lexicographical_compare(all.subspan(a * length, length),
                                                all.subspan(b * length, length), kBefore);
  };
}

SliceOrder OrderOf(const Rows& rows) {
  if (rows.tensor.dtype() == DType::kString) return OrderOf(rows.tensor.strings(), rows.length);
  return WithWideType(rows.tensor.dtype(), [&]<typename T>(T) {
    std::vector<T> elements(rows.tensor.count());
    ReadElements<T>(rows.tensor, 0, elements);
    return OrderOf(std::move(elements), rows.length);
  });
}

absl::Status Unique(Call& call) {
  FOLDC_RETURN_IF_ERROR(CheckOrdered(call.dtype(0)));
  FOLDC_ASSIGN_OR_RETURN(const Along input, ReadOptionalAxis(call));
  FOLDC_ASSIGN_OR_RETURN(
      const Rows rows,
      Rows::Over(call, input.tensor, WithoutAxis(AllAxes(input.tensor.rank()), input.axis)));
  const SliceOrder before = OrderOf(rows);
  Ints order = AllAxes(rows.count);
  std::ranges::stable_sort(order, std::cref(before));
  std::vector<IntSpan> groups;  // Of equal slices, each in the input's order.
  for (size_t i = 0; i < order.size(); ++i) {
    if (i == 0 || before(order[i - 1], order[i])) groups.emplace_back(&order[i], 0);
    groups.back() = {groups.back().data(), groups.back().size() + 1};
  }
  if (!ReadSorts(call)) std::ranges::sort(groups, {}, &IntSpan::front);
  std::vector<int64_t> firsts;
  std::vector<int64_t> counts;
  std::vector<int64_t> inverse(order.size());
  for (const IntSpan group : groups) {
    for (const int64_t position : group) inverse[position] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  FOLDC_RETURN_IF_ERROR(call.Return(Tensor::Vector(firsts), 1));
  FOLDC_RETURN_IF_ERROR(call.Return(Tensor::Vector(inverse), 2));
  FOLDC_RETURN_IF_ERROR(call.Return(Tensor::Vector(counts), 3));
  return call.ReturnOr(TakeAlong(call, input.tensor, input.axis, firsts));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Compress", 2, Compress, kAnyTensors, Role::kSelects},
    {"NonZero", 1, NonZero, kAnyTensors},
    {"TopK", 1, TopK, Role::kSelects},
    {"Unique", 1, Unique, kAnyTensors, Role::kSelects},
});

}  // namespace

Kernels SelectionKernels() { return kKernels; }

}  // namespace foldc
