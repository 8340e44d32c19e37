#include <array>
#include <cmath>

#include "compiler/ops/quantization.h"
#include "folding_kernels/registry.h"

namespace foldc {
namespace {

double ToMel(double hertz) { return 2595 * std::log10(1 + (hertz / 700)); }
double ToHertz(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

absl::Status MelWeightMatrix(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const int64_t bands, call.KnownInt(0));
  FOLDC_ASSIGN_OR_RETURN(const int64_t length, call.KnownInt(1));
  FOLDC_ASSIGN_OR_RETURN(const double rate, call.KnownNumber(2));
  FOLDC_ASSIGN_OR_RETURN(const double lower, call.KnownNumber(3));
  FOLDC_ASSIGN_OR_RETURN(const double upper, call.KnownNumber(4));
  FOLDC_ASSIGN_OR_RETURN(const DType type,
                         ReadTypeAttribute(call, "output_datatype", DType::kFloat32));
  const int64_t bins = (length / 2) + 1;
  if (!IsNumeric(type) || length < 0 ||
      !(0 <= lower && lower <= upper && 2 * upper <= rate && rate > 0)) {
    return Invalid("its band edges do not fit its sample rate");
  }
  FOLDC_RETURN_IF_ERROR(call.CheckSize(type, {bins, bands}));
  const double step = (ToMel(upper) - ToMel(lower)) / (static_cast<double>(bands) + 2);
  const auto edge = [&](int64_t index) {
    return std::floor(static_cast<double>(length + 1) *
                      ToHertz(ToMel(lower) + (step * static_cast<double>(index))) / rate);
  };
  std::vector<double> weights(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const double low = edge(band);
    const double centre = edge(band + 1);
    const double high = edge(band + 2);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const auto x = static_cast<double>(bin);
      double& weight = weights[(bin * bands) + band];
      if (x == centre) weight = 1;
      if (x > low && x < centre) weight = (x - low) / (centre - low);
      if (x > centre && x < high) weight = (high - x) / (high - centre);
    }
  }
  return call.ReturnOr(call.TensorOf(type, {bins, bands}, weights));
}

constexpr auto kKernels = std::to_array<Kernel>({{"MelWeightMatrix", 5, MelWeightMatrix}});

}  // namespace

Kernels SignalKernels() { return kKernels; }

}  // namespace foldc
