#include "folding_kernels/call.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "absl/strings/cord.h"

namespace foldc {
namespace {

constexpr std::string_view kEndlessLoop = "the loop has not ended after ";

constexpr std::string_view kOutputLimitMark = "foldc/output_limit";

// Less than this is done before a thread has started.
constexpr double kWorkPerThread = 1 << 19;

int NumCores() {
  static const int kCores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return kCores;
}

}  // namespace

bool ExceedsOutputLimit(const absl::Status& status) {
  return status.GetPayload(kOutputLimitMark).has_value();
}

absl::StatusOr<std::vector<Tensor>> Call::Tensors(int first, int end) const {
  std::vector<Tensor> tensors;
  for (int i = first; i < end; ++i) {
    if (tensor(i) == nullptr) return Invalid("input ", i, " is missing or is not a tensor");
    tensors.push_back(input(i));
  }
  return tensors;
}

absl::Status Call::Return(Datum value, int output) {
  if (output < std::ssize(outputs_)) outputs_[output] = std::move(value);
  return absl::OkStatus();
}

absl::Status Call::ReturnOr(absl::StatusOr<Tensor> value, int output) {
  return value.ok() ? Return(*std::move(value), output) : std::move(value).status();
}

bool ExceedsLoopLimit(const absl::Status& status) {
  return IsDeclined(status) && status.message().starts_with(kEndlessLoop);
}

absl::Status Call::CheckTrip(int64_t trip, int64_t trips, int64_t start) const {
  constexpr int64_t kFewTrips = 1000;
  constexpr int64_t kNoRealBound = 1 << 24;  // Exporters give a while loop the largest integer.
  if (trip < kFewTrips || trips < kNoRealBound ||
      work() - start <= session_->limits.open_loop_work) {
    return absl::OkStatus();
  }
  return Declined(kEndlessLoop, trip, " trips, and may never end on these inputs");
}

absl::Status Call::Spend(double work) {
  const int64_t limit = session_->limits.work;
  if (std::min(limit, session_->limits.open_loop_work) == EvaluationLimits::kNone) {
    return absl::OkStatus();
  }
  if (work > static_cast<double>(limit - session_->work)) {
    return Declined("evaluating it takes more than the limit of ", limit, " operations");
  }
  session_->work += static_cast<int64_t>(work);
  return absl::OkStatus();
}

absl::Status Call::CheckSize(DType type, IntSpan shape) const {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    return Invalid("its result would have shape ", ShapeText(shape));
  }
  const std::optional<int64_t> count = CheckedCount(shape);
  if (count) {
    // An empty string takes two bytes of a file.
    const size_t bytes = type == DType::kString ? 2 * *count : PayloadBytes(type, *count);
    if (std::cmp_less_equal(bytes, session_->limits.output_bytes)) return absl::OkStatus();
  }
  absl::Status status = Declined("its result, ", type, ShapeText(shape), ", is too large");
  status.SetPayload(kOutputLimitMark, absl::Cord());
  return status;
}

absl::StatusOr<Tensor> Call::Allocate(DType type, Shape shape) {
  FOLDC_RETURN_IF_ERROR(CheckSize(type, shape));
  FOLDC_RETURN_IF_ERROR(Spend(static_cast<double>(Count(shape))));
  return Tensor::Allocate(type, std::move(shape));
}

absl::StatusOr<Tensor> Call::AllocateZeros(DType type, Shape shape) {
  FOLDC_ASSIGN_OR_RETURN(Tensor zeros, Allocate(type, std::move(shape)));
  std::fill_n(zeros.mutable_bytes(), zeros.bytes().size(), std::byte{0});
  return zeros;
}

void Call::ParallelFor(int64_t count, int64_t cost,
                       absl::FunctionRef<void(int64_t, int64_t)> run) const {
  if (count <= 0) return;
  const double worthwhile = static_cast<double>(count) * static_cast<double>(cost) / kWorkPerThread;
  int64_t threads = 1;
  if (worthwhile >= 2) {
    const int available = session_->limits.threads > 0 ? session_->limits.threads : NumCores();
    threads = std::min(count, static_cast<int64_t>(std::min<double>(worthwhile, available)));
  }
  const int64_t share = CeilDiv(count, threads);
  std::vector<std::future<void>> others;
  for (int64_t begin = share; begin < count; begin += share) {
    // Both policies: where no thread can be started, get() does the work.
    others.push_back(std::async(std::launch::async | std::launch::deferred, run, begin,
                                std::min(begin + share, count)));
  }
  run(0, share);
  for (std::future<void>& other : others) other.get();
}

absl::StatusOr<Tensor> AlignedAs(const Tensor& tensor, DType type) {
  return tensor.dtype() == type ? tensor.Aligned() : Cast(tensor, type);
}

}  // namespace foldc
