#include "runtime/opencl/fitting.h"

#include <algorithm>
#include <utility>

#include "runtime/opencl/memory.h"

namespace foldc::runtime {
namespace {

template <typename SomeSchedule, typename Visit>
void ForEachLaunch(SomeSchedule& schedule, const Visit& visit) {
  for (auto& step : schedule.setup) visit(step);
  for (auto& steps : schedule.steps) {
    for (auto& step : steps) {
      if (step.kind == Step::Kind::kLaunch) visit(step);
    }
  }
}

class Fitter {
 public:
  Fitter(const Schedule& schedule, const Device& device, const Findings& findings)
      : device_(device), findings_(findings), result_{schedule, {}, false} {}

  Fitting Run() && {
    TakeSpares();
    ForEachLaunch(schedule(), [&](Step& step) { DivideGroups(step); });
    if (schedule().images_are_optional) FitImages();
    FitLanguage();
    FitChains();
    LimitLaunches();
    for (const auto& [cause, labels] : concessions_) {
      const size_t others = labels.size() - 1;
      result_.concessions.push_back(
          "in the " + schedule().target + " schedule, " + labels[0] +
          (others == 0 ? "" : " (and " + std::to_string(others) + " more)") + " " + cause);
    }
    return std::move(result_);
  }

 private:
  Schedule& schedule() { return result_.schedule; }

  uint64_t AllowedItems(const Step& step) const {
    const uint64_t most = std::min<uint64_t>(device_.max_group_size, device_.max_group_sides[0]);
    const auto found = findings_.group_sizes.find(step.kernel);
    return found == findings_.group_sizes.end() ? most : std::min(most, found->second);
  }

  // Empty if the device takes the step, perhaps in smaller work-groups.
  std::string Refusal(const Step& step) {
    if (!step.takes_smaller_groups && step.local[0] > AllowedItems(step))
      return Shortage(step.local[0], AllowedItems(step), "work-items in a work-group");
    const uint64_t needed = schedule().kernels[step.kernel].local_memory_bytes;
    const uint64_t offered = UsableLocalMemory(schedule().needs, device_);
    return needed > offered ? Shortage(needed, offered, "bytes of local memory") : "";
  }

  void TakeSpares() {
    std::vector<Spare> spares = std::exchange(schedule().spares, {});
    std::vector<std::map<uint32_t, std::vector<Step>>> taken(schedule().steps.size());
    for (Spare& spare : spares) {
      const Step& step = schedule().steps[spare.signature][spare.step];
      const std::string refusal = Refusal(step);
      if (refusal.empty()) continue;
      concessions_["runs as a smaller kernel: " + refusal].push_back(step.label);
      taken[spare.signature][spare.step] = std::move(spare.launches);
    }
    if (concessions_.empty()) return;
    for (size_t signature = 0; signature < taken.size(); ++signature) {
      Replace(signature, taken[signature]);
    }
    schedule().chains.clear();
    schedule().local_memory_bytes = 0;
    ForEachLaunch(schedule(), [&](const Step& step) {
      schedule().local_memory_bytes = std::max<uint64_t>(
          schedule().local_memory_bytes, schedule().kernels[step.kernel].local_memory_bytes);
    });
  }

  void Replace(size_t signature, const std::map<uint32_t, std::vector<Step>>& replacements) {
    std::vector<Step>& steps = schedule().steps[signature];
    std::vector<uint32_t> starts;  // Of each old step among the new.
    for (Step& step : std::exchange(steps, {})) {
      const auto found = replacements.find(static_cast<uint32_t>(starts.size()));
      starts.push_back(static_cast<uint32_t>(steps.size()));
      if (found == replacements.end()) {
        steps.push_back(std::move(step));
      } else {
        steps.insert(steps.end(), found->second.begin(), found->second.end());
      }
    }
    starts.insert(starts.end(), 2, static_cast<uint32_t>(steps.size()));
    for (Step& step : steps) step.target = starts[step.target];
    if (schedule().blocks.empty()) return;
    for (Block& block : schedule().blocks[signature]) {
      block.first_step = starts[block.first_step];
      block.last_step = std::max(starts[block.last_step + 1], block.first_step + 1) - 1;
    }
  }

  void DivideGroups(Step& step) {
    const uint64_t allowed = AllowedItems(step);
    if (!step.takes_smaller_groups || step.local[0] <= allowed) return;
    concessions_["runs in smaller work-groups: the device allows it " + std::to_string(allowed) +
                 " work-items"]
        .push_back(step.label);
    while (step.local[0] > allowed && step.local[0] % 2 == 0) step.local[0] /= 2;
  }

  std::vector<uint32_t> ImagesOf(const Step& step) {
    std::vector<uint32_t> images;
    for (const Argument& argument : step.arguments) {
      if (argument.kind == Argument::Kind::kAllocation &&
          IsImage(schedule().allocations[argument.value])) {
        images.push_back(argument.value);
      }
    }
    return images;
  }

  // For each allocation, why it cannot be the image that it is meant to be, or nothing.
  std::vector<std::string> RefuseImages() {
    std::vector<std::string> causes;
    for (const Allocation& allocation : schedule().allocations) {
      const uint64_t side = std::max(allocation.width, allocation.height);
      std::string& cause = causes.emplace_back(IsImage(allocation) ? findings_.failure : "");
      if (side <= device_.max_image_side) continue;
      cause = device_.max_image_side == 0
                  ? "the device has no images"
                  : "the device allows " + std::to_string(device_.max_image_side) +
                        " texels on an image's side";
    }
    ForEachLaunch(schedule(), [&](const Step& step) {
      uint64_t kept = 0;  // The plan does not say which are written, so all count as read.
      for (const uint32_t image : ImagesOf(step)) {
        if (!causes[image].empty() || ++kept <= device_.max_read_images) continue;
        causes[image] = "the device allows " + std::to_string(device_.max_read_images) +
                        " images in one kernel";
      }
    });
    return causes;
  }

  // Steps share kernels, and a kernel takes each of its images in one form.
  void SpreadThroughKernels(std::vector<std::string>& causes) {
    std::map<std::pair<uint32_t, uint32_t>, std::string> by_parameter;
    for (bool has_spread = true; std::exchange(has_spread, false);) {
      ForEachLaunch(schedule(), [&](const Step& step) {
        uint32_t number = 0;
        for (const uint32_t image : ImagesOf(step)) {
          std::string& cause = by_parameter[{step.kernel, number++}];
          if (cause.empty() == causes[image].empty()) continue;
          cause = causes[image] = std::max(cause, causes[image]);
          has_spread = true;
        }
      });
    }
    for (const auto& [parameter, cause] : by_parameter) {
      if (cause.empty()) continue;
      schedule().kernels[parameter.first].images_in_buffers.push_back(parameter.second);
    }
  }

  void FitImages() {
    std::vector<std::string> causes = RefuseImages();
    SpreadThroughKernels(causes);
    ForEachLaunch(schedule(), [&](const Step& step) {
      std::string cause;
      for (const uint32_t image : ImagesOf(step)) cause = std::max(cause, causes[image]);
      if (!cause.empty())
        concessions_["takes a buffer for an image: " + cause].push_back(step.label);
    });
    for (size_t index = 0; index < causes.size(); ++index) {
      Allocation& allocation = schedule().allocations[index];
      if (causes[index].empty()) {
        result_.has_extras = result_.has_extras || IsImage(allocation);
      } else {
        allocation = {
            HoldsWeights(allocation) ? Allocation::Kind::kWeights : Allocation::Kind::kScratch,
            BytesOf(allocation), 0, 0};
      }
    }
    if (!result_.has_extras) schedule().build_options += " -DHAS_NO_IMAGES";
  }

  void FitLanguage() {
    std::string& options = schedule().build_options;
    if (schedule().uses_sub_groups && !device_.sub_group_options.empty()) {
      if (findings_.failure.empty()) {
        options += device_.sub_group_options;
        result_.has_extras = true;
      } else {
        concessions_["uses no sub-groups: " + findings_.failure].emplace_back("each kernel");
      }
    }
    if (!device_.has_double && options.find(" -DCOMPUTES_DOUBLES") != std::string::npos) {
      options += " -DHAS_NO_DOUBLES -cl-single-precision-constant";
      concessions_["computes floats for doubles: the device lacks cl_khr_fp64"].emplace_back(
          "each kernel");
    }
  }

  void FitChains() {
    if (!findings_.may_chain) schedule().chains.clear();
    if (schedule().chains.empty()) return;
    if (findings_.failure.empty()) {
      result_.has_extras = true;
    } else {
      schedule().chains.clear();
      concessions_["is a launch of its own: " + findings_.failure].emplace_back("each step");
    }
  }

  void LimitLaunches() {
    bool splits = false;
    ForEachLaunch(schedule(), [&](Step& step) {
      if (!device_.Has(kGpu)) step.items_per_launch = 0;
      splits = splits || step.items_per_launch > 0;
    });
    if (splits) schedule().build_options += " -DSPLITS_LAUNCHES";
  }

  const Device& device_;
  const Findings& findings_;
  Fitting result_;
  std::map<std::string, std::vector<std::string>> concessions_;  // The steps that make each.
};

}  // namespace

Fitting FitToDevice(const Schedule& schedule, const Device& device, const Findings& findings) {
  return Fitter(schedule, device, findings).Run();
}

bool FindRefusedGroups(const Schedule& schedule, const Kernels& kernels, const Device& device,
                       Findings& findings) {
  const size_t known = findings.group_sizes.size();
  ForEachLaunch(schedule, [&](const Step& step) {
    cl_program program = kernels.Holding(step.kernel);
    if (program == nullptr) return;
    const Owned<cl_kernel> kernel(
        clCreateKernel(program, schedule.kernels[step.kernel].entry.c_str(), nullptr));
    const uint64_t allowed = kernel ? AllowedGroupSize(kernel.get(), device) : UINT64_MAX;
    if (step.local[0] > allowed) findings.group_sizes.emplace(step.kernel, allowed);
  });
  return findings.group_sizes.size() > known;
}

}  // namespace foldc::runtime
