#include "passes/quantize/codes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/base/mapped_file.h"
#include "compiler/base/spill.h"
#include "compiler/base/status.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

constexpr int64_t kPieceElements = 1 << 18;

// One block of rows after the other, with a scale for each of its columns.
class Rounder {
 public:
  Rounder(const Tensor& weight, DType type, int64_t columns, const std::string& spill_folder)
      : weight_(weight),
        is_packed_(type == DType::kInt4),
        highest_(is_packed_ ? 7 : 127),
        lowest_(is_packed_ ? -8 : -127),
        columns_(columns),
        codes_(spill_folder),
        scales_(spill_folder) {}

  // Returns whether all were finite.
  bool Add(int64_t first, int64_t rows) {
    first_ = first;
    rows_ = rows;
    if (!FindPeaks()) return false;
    if (is_packed_) FitScales();
    StoreScales();
    StoreCodes();
    return true;
  }

  absl::StatusOr<Codes> Finish(DType type, Shape scales_shape) {
    FlushCodes(/*is_last=*/true);
    FOLDC_ASSIGN_OR_RETURN(Bytes codes, codes_.Finish());
    FOLDC_ASSIGN_OR_RETURN(Bytes scales, scales_.Finish());
    ReleasePages(weight_.bytes());
    return Codes{.codes = {type, weight_.shape(), std::move(codes)},
                 .scales = {weight_.dtype(), std::move(scales_shape), std::move(scales)},
                 .relative_error = norm_ > 0 ? std::sqrt(error_ / norm_) : 0};
  }

 private:
  const float* Row(int64_t first) {
    if (first < loaded_ || first + columns_ > loaded_ + std::ssize(piece_)) {
      const size_t width = BytesOf(weight_.dtype());
      ReleasePages(weight_.bytes().Slice(loaded_ * width, piece_.size() * width));
      loaded_ = first;
      piece_.resize(std::min(std::max(kPieceElements, columns_), weight_.count() - first));
      ReadElements<float>(weight_, first, piece_);
    }
    return piece_.data() + (first - loaded_);
  }

  template <typename Visit>
  void ForEach(Visit visit) {
    for (int64_t row = 0; row < rows_; ++row) {
      const float* values = Row(first_ + (row * columns_));
      for (int64_t column = 0; column < columns_; ++column) visit(column, values[column]);
    }
  }

  float CodeOf(float value, float scale) const {
    constexpr float kRounder = 0x1.8p23F;  // Adding it leaves no fraction.
    return (std::clamp(value / scale, lowest_, highest_) + kRounder) - kRounder;
  }

  bool FindPeaks() {
    peaks_.assign(columns_, 0);
    bool is_finite = true;
    ForEach([&](int64_t column, float value) {
      is_finite &= std::isfinite(value);
      peaks_[column] = std::abs(value) > std::abs(peaks_[column]) ? value : peaks_[column];
    });
    steps_.resize(columns_);
    for (int64_t i = 0; i < columns_; ++i) steps_[i] = Usable(std::abs(peaks_[i]) / highest_);
    return is_finite;
  }

  // Never zero, also in the weight's type.
  float Usable(float scale) const {
    const float least =
        weight_.dtype() == DType::kFloat16 ? 0x1p-24F : std::numeric_limits<float>::min();
    return std::abs(scale) >= least ? scale : least;
  }

  // With 16 codes the scale matters. The peak goes to the side that has one more code, a few
  // spreads are tried, and each gets the scale of least squares.
  void FitScales() {
    std::vector<double>& best = sums_[0];
    best.assign(columns_, 0);
    for (const float spread : {-7.5F, -8.F, -8.5F}) {
      sums_[1].assign(columns_, 0);
      sums_[2].assign(columns_, 0);
      trials_.resize(columns_);
      for (int64_t i = 0; i < columns_; ++i) trials_[i] = Usable(peaks_[i] / spread);
      ForEach([&](int64_t column, float value) {
        const double code = CodeOf(value, trials_[column]);
        sums_[1][column] += code * value;
        sums_[2][column] += code * code;
      });
      for (int64_t i = 0; i < columns_; ++i) {
        const double scale = sums_[2][i] > 0 ? sums_[1][i] / sums_[2][i] : 0;
        if (scale * sums_[1][i] <= best[i]) continue;
        best[i] = scale * sums_[1][i];
        steps_[i] = Usable(static_cast<float>(scale));
      }
    }
  }

  // The codes are then chosen for the scales as they are stored.
  void StoreScales() {
    if (stored_.rank() == 0) stored_ = *Tensor::Allocate(weight_.dtype(), {columns_});
    WriteElements<float>(steps_, stored_, 0);
    ReadElements<float>(stored_, 0, steps_);
    scales_.Append(stored_.bytes().view());
  }

  void StoreCodes() {
    double error = 0;
    double norm = 0;
    ForEach([&](int64_t column, float value) {
      const float code = CodeOf(value, steps_[column]);
      const double difference = (code * steps_[column]) - value;
      error += difference * difference;
      norm += static_cast<double>(value) * value;
      pending_.push_back(static_cast<char>(static_cast<int>(code)));
      if (pending_.size() == kPieceElements) FlushCodes(/*is_last=*/false);
    });
    error_ += error;
    norm_ += norm;
  }

  void FlushCodes(bool is_last) {
    if (is_packed_) {
      if (is_last && pending_.size() % 2 != 0) pending_.push_back(0);
      for (size_t i = 0; i < pending_.size() / 2; ++i) {
        pending_[i] =
            static_cast<char>((pending_[2 * i] & 15) | ((pending_[(2 * i) + 1] & 15) << 4));
      }
      pending_.resize(pending_.size() / 2);
    }
    codes_.Append(pending_);
    pending_.clear();
  }

  const Tensor& weight_;
  bool is_packed_;
  float highest_;
  float lowest_;
  int64_t columns_;
  int64_t first_ = 0;  // Of the block.
  int64_t rows_ = 0;
  int64_t loaded_ = 0;  // The first element of `piece_`.
  std::vector<float> piece_;
  std::vector<float> peaks_;
  std::vector<float> steps_;
  std::vector<float> trials_;
  std::array<std::vector<double>, 3> sums_;
  Tensor stored_;
  std::string pending_;
  Spill codes_;
  Spill scales_;
  double error_ = 0;
  double norm_ = 0;
};

}  // namespace

absl::StatusOr<Codes> RoundToCodes(const Tensor& weight, DType type, const Grouping& grouping,
                                   const std::string& spill_folder) {
  const auto [outer, depth, inner, block] = grouping;
  Rounder rounder(weight, type, inner, spill_folder);
  for (int64_t slice = 0; slice < outer; ++slice) {
    for (int64_t row = 0; row < depth; row += block) {
      if (!rounder.Add(((slice * depth) + row) * inner, std::min(block, depth - row))) {
        return Declined("it holds an infinity or a NaN");
      }
    }
  }
  return rounder.Finish(type, {outer, CeilDiv(depth, block), inner});
}

}  // namespace foldc
