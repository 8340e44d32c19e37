// How the runtime fails. Fail throws, and whoever offers the runtime to others stops that with
// Guard. A runner may be compiled without exceptions, though: there Fail only notes the first
// failure for the Guard around it, and returns. So what a runner holds follows three rules:
//
//   - It has no `throw` or `try`.
//   - It returns what Fail returns.
//   - After a call that can fail, it asks Failed() before it trusts the result or changes anything
//     that outlasts the Guard.
#ifndef FOLDC_RUNTIME_BASE_ERROR_H_
#define FOLDC_RUNTIME_BASE_ERROR_H_

#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define FOLDC_RUNTIME_THROWS
#endif

namespace foldc::runtime {

inline constexpr const char* kOutOfMemory = "out of memory";

#ifdef FOLDC_RUNTIME_THROWS

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Result = void>
Result Fail(const std::string& message) {
  throw Error(message);
}

inline bool Failed() { return false; }

// Whether `work` succeeded. If not, `error` says why.
template <typename Work>
bool Guard(std::string& error, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    error = kOutOfMemory;
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  return false;
}

#else

inline std::optional<std::string>& NotedFailure() {
  thread_local std::optional<std::string> failure;
  return failure;
}

inline bool Failed() { return NotedFailure().has_value(); }

template <typename Result = void>
Result Fail(const std::string& message) {
  if (!Failed()) NotedFailure() = message;
  return Result();
}

template <typename Work>
bool Guard(std::string& error, const Work& work) {
  if (Failed()) return false;  // That failure is an outer Guard's.
  work();
  if (!Failed()) return true;
  error = *std::exchange(NotedFailure(), std::nullopt);
  return false;
}

#endif  // FOLDC_RUNTIME_THROWS

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_ERROR_H_
