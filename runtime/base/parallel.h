#ifndef FOLDC_RUNTIME_BASE_PARALLEL_H_
#define FOLDC_RUNTIME_BASE_PARALLEL_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "runtime/base/error.h"

namespace foldc::runtime {

// Calls `work` with each index below `count`, on up to 16 threads. Passes on the first failure.
inline void ForEachInParallel(size_t count, const std::function<void(size_t)>& work) {
  if (Failed()) return;
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::string failure;
  const auto drain = [&] {
    std::string error;
    const bool succeeded = Guard(error, [&] {
      for (size_t index = next++; index < count && !failed && !Failed(); index = next++)
        work(index);
    });
    if (!succeeded && !failed.exchange(true)) failure = std::move(error);
  };
  const size_t wanted = std::min<size_t>({count, std::thread::hardware_concurrency(), 16});
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  std::string fewer_threads_will_do;
  Guard(fewer_threads_will_do, [&] {
    while (threads.size() + 1 < wanted) threads.emplace_back(drain);
  });
  drain();
  for (std::thread& thread : threads) thread.join();
  if (failed) Fail(failure);
}

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_BASE_PARALLEL_H_
