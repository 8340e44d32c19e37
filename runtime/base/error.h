// The runtime throws; whoever offers it to others stops that with Guard.
#ifndef FOLDC_RUNTIME_BASE_ERROR_H_
#define FOLDC_RUNTIME_BASE_ERROR_H_

#include <new>
#include <stdexcept>
#include <string>

namespace foldc::runtime {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whether `work` succeeded. If not, `error` says why.
template <typename Work>
bool Guard(std::string& error, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    error = "out of memory";
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  return false;
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_ERROR_H_
