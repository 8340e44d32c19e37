// What a runner needs to check and tune itself on a device: `compile --tuner` adds it.
#ifndef FOLDC_RUNTIME_TUNING_KIT_H_
#define FOLDC_RUNTIME_TUNING_KIT_H_

#include <string>
#include <vector>

#include "runtime/plan/plan.h"

namespace foldc::runtime {

// Fields is for runtime/plan/codec.h.
struct TuningKit {
  // A port's value, which is stored as one of the plan's weights.
  struct Sample {
    uint32_t weight = 0;
    std::vector<int64_t> shape;

    template <typename Self, typename Each>
    static void Fields(Self& self, Each& each) {
      each(self.weight, self.shape);
    }
  };

  // One of a trial's kernels, as a tuning file names it.
  struct Choice {
    std::string key;
    std::string variant;
    uint32_t kernel = 0;

    template <typename Self, typename Each>
    static void Fields(Self& self, Each& each) {
      each(self.key, self.variant, self.kernel);
    }
  };

  // Another schedule of the plan. A target's first has the variants that the plan has itself.
  struct Trial {
    Schedule schedule;
    std::vector<Choice> choices;

    template <typename Self, typename Each>
    static void Fields(Self& self, Each& each) {
      each(self.schedule, self.choices);
    }
  };

  std::vector<Sample> inputs;
  std::vector<Sample> references;
  uint32_t tolerance_in_millionths = 0;  // Of the norm of an output.
  std::vector<Trial> trials;

  template <typename Self, typename Each>
  static void Fields(Self& self, Each& each) {
    each(self.inputs, self.references, self.tolerance_in_millionths, self.trials);
  }
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_TUNING_KIT_H_
