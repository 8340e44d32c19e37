#include <algorithm>
#include <array>
#include <memory>

#include "compiler/ops/window.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/gemm.h"
#include "folding_kernels/support/im2col.h"

namespace foldc {
namespace {

// Output channels that one thread takes at a time, and the elements of its im2col matrix.
constexpr int64_t kChannelBlock = 256;
constexpr int64_t kMatrixElements = 1 << 18;

int64_t ColumnsFor(int64_t rows) {
  return std::clamp<int64_t>(kMatrixElements / std::max<int64_t>(rows, 1) / 16 * 16, 128, 2048);
}

// The operands in the type that is computed in. The output starts as the bias.
template <typename T>
struct Convolution {
  int64_t group_inputs() const { return window.in_channels / window.groups; }
  int64_t group_outputs() const { return window.out_channels / window.groups; }

  const FixedWindow& window;
  const T* input;
  const T* weight;
  T* output;
};

// Each output channel reads one input channel, so there is no matrix worth making.
template <typename T>
void ConvolveDepthwise(const Call& call, const Convolution<T>& conv) {
  const FixedWindow& window = conv.window;
  const int64_t positions = Count(window.output);
  ForEachPatch(call, window, 4096, window.batch * window.out_channels, Count(window.kernel),
               [&](const Patch& patch, int64_t plane) {
                 const T* image = conv.input + (plane / conv.group_outputs() * patch.plane);
                 const T* weights = conv.weight + (plane % window.out_channels * patch.taps);
                 for (const TapRun& run : patch.runs) {
                   T* __restrict to = conv.output + (plane * positions) + patch.first + run.column;
                   const T* from = image + run.source;
                   const T weight = weights[run.tap];
                   if (patch.step == 1) {
                     for (int64_t i = 0; i < run.length; ++i) to[i] += weight * from[i];
                   } else {
                     for (int64_t i = 0; i < run.length; ++i)
                       to[i] += weight * from[i * patch.step];
                   }
                 }
               });
}

template <typename T>
void Convolve(const Call& call, const Convolution<T>& conv) {
  const FixedWindow& window = conv.window;
  const int64_t positions = Count(window.output);
  const int64_t depth = conv.group_inputs() * Count(window.kernel);
  const int64_t blocks = CeilDiv(conv.group_outputs(), kChannelBlock);
  const int64_t cost = depth * std::min(conv.group_outputs(), kChannelBlock) / 4;
  ForEachPatch(
      call, window, ColumnsFor(depth), window.batch * window.groups * blocks, cost,
      [&](const Patch& patch, int64_t item) {
        const int64_t group = item / blocks;  // Counts through the batch.
        const int64_t first_in_group = item % blocks * kChannelBlock;
        const int64_t plane = (group * conv.group_outputs()) + first_in_group;
        const T* image = conv.input + (group * conv.group_inputs() * patch.plane);
        std::unique_ptr<T[]> scratch;  // NOLINT(*-avoid-c-arrays): a vector would clear it.
        MatrixView<const T> matrix{.stride = patch.plane};
        if (patch.taps == 1 && patch.step == 1 && !patch.padded && patch.runs.size() == 1) {
          matrix.data = image + patch.runs[0].source;
        } else {
          scratch = std::make_unique_for_overwrite<T[]>(depth *
                                                        patch.columns);  // NOLINT(*-avoid-c-arrays)
          Im2Col(patch, image, conv.group_inputs(), scratch.get());
          matrix = {scratch.get(), patch.columns};
        }
        MultiplyAdd<T>({.m = std::min(kChannelBlock, conv.group_outputs() - first_in_group),
                        .n = patch.columns,
                        .k = depth},
                       {conv.weight + (plane % window.out_channels * depth), depth}, matrix,
                       {conv.output + (plane * positions) + patch.first, positions});
      });
}

// Patches overlap in the output, so threads share only the channels.
template <typename T>
void ConvolveTransposed(const Call& call, const Convolution<T>& conv) {
  constexpr int64_t kBlock = 16;
  FixedWindow mirrored = conv.window;
  std::swap(mirrored.input, mirrored.output);
  const int64_t positions = Count(mirrored.output);
  const int64_t taps = Count(mirrored.kernel);
  const int64_t blocks = CeilDiv(conv.group_outputs(), kBlock);
  const int64_t columns = ColumnsFor(kBlock * taps);
  for (int64_t first = 0; first < positions; first += columns) {
    const Patch patch(mirrored, first, std::min(columns, positions - first));
    const int64_t cost = kBlock * taps * patch.columns * conv.group_inputs() / 4;
    call.ParallelFor(
        mirrored.batch * mirrored.groups * blocks, cost, [&](int64_t begin, int64_t end) {
          for (int64_t item = begin; item < end; ++item) {
            const int64_t group = item / blocks;
            const int64_t channel = item % blocks * kBlock;
            const int64_t channels = std::min(kBlock, conv.group_outputs() - channel);
            const MatrixView<const T> weights{conv.weight, conv.group_outputs() * taps, true};
            std::vector<T> matrix(channels * taps * patch.columns);
            MultiplyAdd<T>(
                {.m = channels * taps, .n = patch.columns, .k = conv.group_inputs()},
                weights.From(channel * taps, group % mirrored.groups * conv.group_inputs()),
                {conv.input + (group * conv.group_inputs() * positions) + first, positions},
                {matrix.data(), patch.columns});
            Col2Im(patch, matrix.data(), channels,
                   conv.output + (((group * conv.group_outputs()) + channel) * patch.plane));
          }
        });
  }
}

template <typename T>
absl::StatusOr<Tensor> ConvolveAs(Call& call, const FixedWindow& window, bool transposed) {
  FOLDC_ASSIGN_OR_RETURN(Tensor output, Tensor::Allocate(kDTypeOf<T>, window.OutputShape()));
  if (output.count() == 0) return output;
  FOLDC_ASSIGN_OR_RETURN(const Tensor input, AlignedAs(call.input(0), kDTypeOf<T>));
  FOLDC_ASSIGN_OR_RETURN(const Tensor weight, AlignedAs(call.input(1), kDTypeOf<T>));
  const Convolution<T> conv{window, input.values<T>().data(), weight.values<T>().data(),
                            output.mutable_values<T>().data()};
  std::vector<T> bias(window.out_channels);
  if (call.has(2)) ReadElements<T>(call.input(2), 0, bias);
  const int64_t positions = Count(window.output);
  for (int64_t plane = 0; plane < window.batch * window.out_channels; ++plane) {
    std::fill_n(conv.output + (plane * positions), positions, bias[plane % window.out_channels]);
  }
  if (input.count() == 0) return output;
  if (transposed) {
    ConvolveTransposed(call, conv);
  } else if (conv.group_inputs() == 1 && conv.group_outputs() < 4) {
    ConvolveDepthwise(call, conv);
  } else {
    Convolve(call, conv);
  }
  return output;
}

// Integers, which ConvInteger's definition brings, are exact in double.
absl::Status Conv(Call& call) {
  const bool transposed = call.node().Is("ConvTranspose");
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window,
                         Fixed(transposed ? ReadConvTranspose(call) : ReadConv(call)));
  const DType type = call.dtype(0);
  if (call.has(2) && call.input(2).count() != window.out_channels) {
    return Invalid("its bias has ", call.input(2).count(), " elements for ", window.out_channels,
                   " channels");
  }
  FOLDC_RETURN_IF_ERROR(call.CheckSize(type, window.OutputShape()));
  const int64_t positions = window.batch * Count(transposed ? window.input : window.output);
  FOLDC_RETURN_IF_ERROR(
      call.Spend(static_cast<double>(positions) * static_cast<double>(call.input(1).count())));
  const bool narrow = IsFloat(type) && type != DType::kFloat64;
  FOLDC_ASSIGN_OR_RETURN(const Tensor result, narrow
                                                  ? ConvolveAs<float>(call, window, transposed)
                                                  : ConvolveAs<double>(call, window, transposed));
  return call.ReturnOr(Cast(result, type));
}

absl::Status Col2ImKernel(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const FixedWindow window, Fixed(ReadCol2Im(call)));
  Shape shape = {window.batch, window.in_channels};
  shape.insert(shape.end(), window.input.begin(), window.input.end());
  FOLDC_RETURN_IF_ERROR(call.CheckSize(call.dtype(0), shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor matrix, AlignedAs(call.input(0), DType::kFloat64));
  std::vector<double> image(Count(shape));
  if (matrix.count() > 0) {
    Col2Im(Patch(window, 0, Count(window.output)), matrix.values<double>().data(),
           window.batch * window.in_channels, image.data());
  }
  return call.ReturnOr(call.TensorOf(call.dtype(0), shape, image));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Col2Im", 3, Col2ImKernel},
    {"Conv", 2, Conv, Role::kProduct},
    {"ConvTranspose", 2, Conv, Role::kProduct},
});

}  // namespace

Kernels ConvKernels() { return kKernels; }

}  // namespace foldc
