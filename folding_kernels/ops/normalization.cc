#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/ops/definitions.h"
#include "compiler/ops/math.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

using Row = std::span<double>;

void SoftmaxRow(Row row) {
  const double largest = std::ranges::max(row);
  double sum = 0;
  for (double& x : row) sum += x = std::exp(x - largest);
  for (double& x : row) x /= sum;
}

void LogSoftmaxRow(Row row) {
  const double largest = std::ranges::max(row);
  double sum = 0;
  for (const double x : row) sum += std::exp(x - largest);
  const double log_sum = std::log(sum);
  for (double& x : row) x = x - largest - log_sum;
}

void HardmaxRow(Row row) {
  const auto largest = std::ranges::max_element(row);
  std::ranges::fill(row, 0);
  *largest = 1;
}

template <void (*kFunction)(Row)>
absl::Status SoftmaxLike(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadSoftmax(call));
  return call.ReturnOr(
      MapRows<double>(call, call.input(0), axes, [](int64_t, Row row) { kFunction(row); }));
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

Moments MomentsOf(Row row) {
  const auto count = static_cast<double>(row.size());
  const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
  double squares = 0;
  for (const double x : row) squares += (x - mean) * (x - mean);
  return {.mean = mean, .variance = squares / count};
}

void Normalize(Row row, Moments moments, double epsilon, double scale, double bias) {
  const double factor = scale / std::sqrt(moments.variance + epsilon);
  for (double& x : row) x = ((x - moments.mean) * factor) + bias;
}

Ints AxesFrom(int first, int rank) {
  const Ints all = AllAxes(rank);
  return {all.begin() + std::min(first, rank), all.end()};
}

// Inputs 1 to `number`, each of which must have `count` elements.
absl::StatusOr<std::vector<std::vector<double>>> ReadParameters(const Call& call, int number,
                                                                int64_t count) {
  std::vector<std::vector<double>> parameters;
  for (int i = 1; i <= number; ++i) {
    if (call.input(i).count() != count) {
      return Invalid("input ", i, " has ", call.input(i).count(), " elements for ", count,
                     " channels");
    }
    parameters.push_back(ToDoubles(call.input(i)));
  }
  return parameters;
}

absl::Status TrainBatchNorm(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const std::unique_ptr<Graph> body, DefinitionOf(call));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Datum> outputs, call.Evaluate(*body, call.inputs()));
  for (int i = 0; i < std::ssize(outputs); ++i) FOLDC_RETURN_IF_ERROR(call.Return(outputs[i], i));
  return absl::OkStatus();
}

absl::Status BatchNormalization(Call& call) {
  const Tensor& input = call.input(0);
  const BatchNormView view = ReadBatchNorm(call);
  if (input.rank() == 0) return Invalid("its input is a scalar");
  const IntSpan sample = IntSpan(input.shape()).subspan(1);
  const int64_t channels = Count(view.spatial ? sample.subspan(0, 1) : sample);
  FOLDC_ASSIGN_OR_RETURN(const auto parameters, ReadParameters(call, 4, channels));
  if (view.training) return TrainBatchNorm(call);
  const Ints axes = AxesFrom(view.spatial ? 2 : input.rank(), input.rank());
  return call.ReturnOr(MapRows<double>(call, input, axes, [&](int64_t index, Row row) {
    const int64_t c = index % channels;
    Normalize(row, {.mean = parameters[2][c], .variance = parameters[3][c]}, view.epsilon,
              parameters[0][c], parameters[1][c]);
  }));
}

absl::Status InstanceNormalization(Call& call) {
  const Tensor& input = call.input(0);
  if (input.rank() < 2) return Invalid("its input has no channels");
  FOLDC_ASSIGN_OR_RETURN(const auto parameters, ReadParameters(call, 2, input.dim(1)));
  const double epsilon = ReadEpsilon(call);
  return call.ReturnOr(
      MapRows<double>(call, input, AxesFrom(2, input.rank()), [&](int64_t index, Row row) {
        const int64_t channel = index % input.dim(1);
        Normalize(row, MomentsOf(row), epsilon, parameters[0][channel], parameters[1][channel]);
      }));
}

// Scale or bias: one row's worth, or the whole input's if it varies from row to row.
absl::StatusOr<std::vector<double>> ReadLayerParameter(Call& call, int index, int axis) {
  const IntSpan shape = call.input(0).shape();
  const Tensor parameter = call.has(index) ? call.input(index) : Tensor::Scalar(0.0F);
  const bool per_row = parameter.rank() > std::ssize(shape) - axis;
  FOLDC_ASSIGN_OR_RETURN(const Tensor expanded,
                         BroadcastTo(call, parameter, shape.subspan(per_row ? 0 : axis)));
  return ToDoubles(expanded);
}

absl::Status LayerNormalization(Call& call) {
  const Tensor& input = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const LayerNormView view, ReadLayerNorm(call));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<double> scale, ReadLayerParameter(call, 1, view.axis));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<double> bias, ReadLayerParameter(call, 2, view.axis));
  const Ints axes = AxesFrom(view.axis, input.rank());
  const Shape reduced = ReduceView{.axes = axes}.OutputShape(input.shape());
  std::vector<double> means(Count(reduced));
  std::vector<double> factors(Count(reduced));
  FOLDC_RETURN_IF_ERROR(
      call.ReturnOr(MapRows<double>(call, input, axes, [&](int64_t index, Row row) {
        const Moments moments = MomentsOf(row);
        means[index] = moments.mean;
        const double factor = factors[index] = 1 / std::sqrt(moments.variance + view.epsilon);
        const double* row_scale = &scale[index * row.size() % scale.size()];
        const double* row_bias = &bias[index * row.size() % bias.size()];
        for (size_t i = 0; i < row.size(); ++i)
          row[i] = ((row[i] - moments.mean) * factor * row_scale[i]) + row_bias[i];
      })));
  const DType stash = call.attributes().Int("stash_type", 1) == static_cast<int>(DType::kBFloat16)
                          ? DType::kBFloat16
                          : DType::kFloat32;
  if (call.wants(1)) FOLDC_RETURN_IF_ERROR(call.ReturnOr(call.TensorOf(stash, reduced, means), 1));
  if (call.wants(2))
    FOLDC_RETURN_IF_ERROR(call.ReturnOr(call.TensorOf(stash, reduced, factors), 2));
  return absl::OkStatus();
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"BatchNormalization", 5, BatchNormalization},
    {"Hardmax", 1, SoftmaxLike<HardmaxRow>, Role::kBounds},
    {"InstanceNormalization", 3, InstanceNormalization, Role::kBounds},
    {"LayerNormalization", 2, LayerNormalization, Role::kBounds},
    {"LogSoftmax", 1, SoftmaxLike<LogSoftmaxRow>, Role::kBounds},
    {"Softmax", 1, SoftmaxLike<SoftmaxRow>, Role::kBounds},
});

}  // namespace

Kernels NormalizationKernels() { return kKernels; }

}  // namespace foldc
