#include "driver/device/bench_report.h"

#include "absl/strings/str_format.h"
#include "driver/common/json.h"
#include "driver/device/timing.h"
#include "proto/bench.pb.h"

namespace foldc {
namespace {

double Milliseconds(const BenchResult& result, double share) {
  return Quantile(result.call_seconds, share) * 1e3;
}

const char* BoundOf(const LaunchProfile& launch) {
  return launch.is_memory_bound ? "memory" : "arithmetic";
}

std::string NodeList(const Model& model, absl::Span<const int32_t> origins) {
  constexpr size_t kListed = 4;
  std::string text = absl::StrJoin(
      origins.subspan(0, kListed), " ",
      [&](std::string* out, int32_t origin) { *out += Quoted(model.origins[origin].name); });
  if (origins.size() > kListed) absl::StrAppend(&text, " and ", origins.size() - kListed, " more");
  return text;
}

std::string ProfileTable(const Model& model, absl::Span<const LaunchProfile> profile) {
  double total = 0;
  for (const LaunchProfile& launch : profile) total += launch.seconds;
  std::string text = "\nstep         us   time     GB/s  TFLOP/s  of the ceiling   kernel: nodes\n";
  for (const LaunchProfile& launch : profile) {
    absl::StrAppendFormat(
        &text, "%4d %10.1f %5.1f%% %8.1f %8.3f  %4.0f%% %-10s %s: %s\n", launch.step,
        launch.seconds * 1e6, total > 0 ? 100 * launch.seconds / total : 0,
        launch.bytes_per_second * 1e-9, launch.flops_per_second * 1e-12, 100 * launch.ceiling_share,
        BoundOf(launch), launch.label, NodeList(model, launch.origins));
  }
  return text + absl::StrFormat(" all %10.1f\n", total * 1e6);
}

void AddProfile(const Model& model, absl::Span<const LaunchProfile> profile, proto::Bench& bench) {
  for (const LaunchProfile& launch : profile) {
    proto::Bench::Launch& entry = *bench.add_profile();
    entry.set_step(launch.step);
    entry.set_label(AsUtf8(launch.label));
    entry.set_kernel(launch.kernel);
    for (const int32_t origin : launch.origins) entry.add_nodes(AsUtf8(model.origins[origin].name));
    entry.set_microseconds(launch.seconds * 1e6);
    entry.set_gb_per_s(launch.bytes_per_second * 1e-9);
    entry.set_tflop_per_s(launch.flops_per_second * 1e-12);
    entry.set_ceiling_share(launch.ceiling_share);
    entry.set_bound(BoundOf(launch));
  }
}

}  // namespace

std::string BenchText(const Job& job, const BenchRequest& request, const BenchResult& result) {
  const KernelRequest& kernels = request.device.kernels;
  std::string text =
      absl::StrFormat("device    %s, driver %s\n", result.last_run.device, result.driver);
  absl::StrAppendFormat(&text, "schedule  %s, %s, %s storage: %d launches of %d kernels\n",
                        result.target, kernels.precision, result.storage, result.size.launches,
                        result.size.kernels);
  absl::StrAppendFormat(&text, "memory    %.1f MB of weights, %.1f MB of activations\n",
                        static_cast<double>(result.size.weight_bytes) * 1e-6,
                        static_cast<double>(result.size.activation_bytes) * 1e-6);
  absl::StrAppendFormat(&text, "start     %.2f s to compile, %.2f s to start; %d programs built\n",
                        result.compile_seconds, result.start_seconds, result.programs_built);
  absl::StrAppendFormat(
      &text, "latency   %.3f ms (median of %d calls, inputs %s; least %.3f, 90%% under %.3f)\n",
      Milliseconds(result, 0.5), result.call_seconds.size(),
      request.host_memory ? "in host memory" : "on the device", Milliseconds(result, 0),
      Milliseconds(result, 0.9));
  if (const std::optional<Ceilings>& ceilings = result.ceilings) {
    absl::StrAppendFormat(&text, "ceilings  %.1f GB/s copying, %.3f TFLOP/s in fp32",
                          ceilings->copy_bytes * 1e-9, ceilings->fma_flops * 1e-12);
    if (ceilings->tensor_flops > 0) {
      absl::StrAppendFormat(&text, ", %.0f on tensor cores", ceilings->tensor_flops * 1e-12);
    }
    text += "\n";
  }
  return request.profile ? text + ProfileTable(job.model, result.profile) : text;
}

absl::StatusOr<std::string> BenchJson(const Job& job, const BenchRequest& request,
                                      const BenchResult& result) {
  proto::Bench bench;
  bench.set_version(1);
  bench.set_model(AsUtf8(job.path));
  bench.set_device(AsUtf8(result.last_run.device));
  bench.set_driver(AsUtf8(result.driver));
  bench.set_target(result.target);
  bench.set_precision(request.device.kernels.precision);
  bench.set_storage(result.storage);
  bench.set_runs(static_cast<int>(result.call_seconds.size()));
  bench.set_median_ms(Milliseconds(result, 0.5));
  bench.set_min_ms(Milliseconds(result, 0));
  bench.set_p90_ms(Milliseconds(result, 0.9));
  bench.set_host_memory(request.host_memory);
  bench.set_launches(result.size.launches);
  bench.set_kernels(result.size.kernels);
  bench.set_weight_bytes(static_cast<double>(result.size.weight_bytes));
  bench.set_activation_bytes(static_cast<double>(result.size.activation_bytes));
  bench.set_compile_seconds(result.compile_seconds);
  bench.set_start_seconds(result.start_seconds);
  bench.set_programs_built(result.programs_built);
  if (const std::optional<Ceilings>& ceilings = result.ceilings) {
    bench.set_copy_gb_per_s(ceilings->copy_bytes * 1e-9);
    bench.set_fma_tflop_per_s(ceilings->fma_flops * 1e-12);
    if (ceilings->tensor_flops > 0) bench.set_tensor_tflop_per_s(ceilings->tensor_flops * 1e-12);
  }
  AddProfile(job.model, result.profile, bench);
  return ToJson(bench);
}

}  // namespace foldc
