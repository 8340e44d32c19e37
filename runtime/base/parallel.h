#ifndef FOLDC_RUNTIME_BASE_PARALLEL_H_
#define FOLDC_RUNTIME_BASE_PARALLEL_H_

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace foldc::runtime {

// Calls `work` with each index below `count`, on up to 16 threads. Rethrows the first failure.
inline void ForEachInParallel(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count && !failed; index = next++) work(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const size_t wanted = std::min<size_t>({count, std::thread::hardware_concurrency(), 16});
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  try {
    while (threads.size() + 1 < wanted) threads.emplace_back(drain);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  drain();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_PARALLEL_H_
