#include "runtime/opencl/program_sources.h"

#include <algorithm>
#include <set>
#include <thread>

#include "runtime/plan/chain_table.h"

namespace foldc::runtime {
namespace {

// Each program costs 0.1 s or more, but only separate ones build in parallel.
size_t ProgramCount(size_t kernels, size_t chains, const Device& device) {
  if (device.quirks.fails_on_large_programs) return (kernels + 1) / 2 + chains;
  // PoCL builds one at a time.
  const size_t cores = device.Has(kGpu) ? std::thread::hardware_concurrency() : 1;
  return std::min<size_t>(std::max((kernels + 7) / 8, std::min((kernels + 1) / 2, cores)) + chains,
                          16);
}

std::vector<bool> LaunchedKernels(const Schedule& schedule, const Device& device) {
  std::vector<bool> launched(schedule.kernels.size());
  for (const Step& step : schedule.setup) launched[step.kernel] = true;
  for (size_t signature = 0; signature < schedule.steps.size(); ++signature) {
    const std::vector<Step>& steps = schedule.steps[signature];
    std::vector<bool> replaced(steps.size());
    for (const Chain& chain : schedule.chains) {
      if (chain.signature != signature) continue;
      launched[chain.kernel] = true;
      if (AlwaysApplies(chain, steps, device.compute_units))
        std::fill(replaced.begin() + chain.first, replaced.begin() + chain.end, true);
    }
    for (size_t index = 0; index < steps.size(); ++index) {
      if (steps[index].kind == Step::Kind::kLaunch && !replaced[index])
        launched[steps[index].kernel] = true;
    }
  }
  return launched;
}

}  // namespace

std::string KernelSource(const Plan& plan, const Kernel& kernel) {
  const auto forms = [&](const char* form) {
    std::string text;
    for (const uint32_t number : kernel.images_in_buffers) {
      const std::string macro = "IMAGE" + std::to_string(number);
      text.append("#undef ").append(macro).append("\n#define ").append(macro).append(form);
    }
    return text;
  };
  std::string source = forms(" AS_BUFFER\n");
  for (const uint32_t piece : kernel.pieces) source.append(plan.sources[piece]).append("\n");
  return source + forms(" AS_IMAGE\n");
}

ProgramSources ShareOut(const Plan& plan, const Schedule& schedule, const Device& device) {
  std::string prelude;
  for (const uint32_t piece : schedule.prelude) prelude.append(plan.sources[piece]).append("\n");
  const std::vector<bool> launched = LaunchedKernels(schedule, device);
  std::vector<std::string> texts(launched.size());
  std::vector<size_t> order;
  for (size_t kernel = 0; kernel < launched.size(); ++kernel) {
    if (!launched[kernel]) continue;
    texts[kernel] = KernelSource(plan, schedule.kernels[kernel]);
    order.push_back(kernel);
  }
  std::set<uint32_t> chains;
  for (const Chain& chain : schedule.chains) {
    if (launched[chain.kernel]) chains.insert(chain.kernel);
  }

  // Each kernel, longest first, joins the program that is shortest so far.
  const auto is_shorter = [](const auto& a, const auto& b) { return a.size() < b.size(); };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return is_shorter(texts[b], texts[a]); });
  ProgramSources sources;
  sources.texts.assign(ProgramCount(order.size() - chains.size(), chains.size(), device), prelude);
  sources.homes.assign(launched.size(), SIZE_MAX);
  for (const size_t kernel : order) {
    const auto shortest = std::min_element(sources.texts.begin(), sources.texts.end(), is_shorter);
    *shortest += texts[kernel];
    sources.homes[kernel] = static_cast<size_t>(shortest - sources.texts.begin());
  }
  return sources;
}

}  // namespace foldc::runtime
