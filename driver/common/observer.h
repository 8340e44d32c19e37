#ifndef FOLDC_DRIVER_COMMON_OBSERVER_H_
#define FOLDC_DRIVER_COMMON_OBSERVER_H_

#include <cstdint>
#include <string_view>

namespace foldc {

// Hears how long work is going. This base class ignores everything.
class Observer {
 public:
  virtual ~Observer() = default;

  // What is being done now; `total` is 0 when the work has no countable steps.
  virtual void Progress(std::string_view /*activity*/, int64_t /*done*/, int64_t /*total*/) {}
  // Something that the user should know, and that is no error.
  virtual void Note(std::string_view /*text*/) {}

  void Begin(std::string_view activity) { Progress(activity, 0, 0); }
};

}  // namespace foldc

#endif  // FOLDC_DRIVER_COMMON_OBSERVER_H_
