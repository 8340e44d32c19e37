// What a runner's C and C++ APIs share: finding the weights, and checking the caller's arguments.
#ifndef FOLDC_RUNTIME_API_RUNNER_H_
#define FOLDC_RUNTIME_API_RUNNER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/opencl/session.h"

namespace foldc::runtime {

// The first of these that is set gives the weights.
struct WeightsSource {
  std::optional<std::string_view> embedded;  // Without a header.
  std::string_view file_content;
  std::string path;
  uint64_t checksum = 0;
};

// The caller's arrays for a model's inputs or outputs, and their sizes.
struct HostArrays {
  const void* const* data;
  const size_t* bytes;
};

class Runner {
 public:
  static constexpr size_t kAnySignature = ~size_t{0};

  Runner(const Plan& plan, const WeightsSource& weights, const SessionOptions& options);

  // With kAnySignature, the sizes must fit exactly one. An empty array leaves a carried port alone.
  void Run(size_t signature, HostArrays inputs, HostArrays outputs);
  void Enqueue(size_t signature, const cl_mem* inputs, const cl_mem* outputs, size_t wait_count,
               const cl_event* wait_list, cl_event* done);

  Session& session() { return *session_; }

 private:
  void CheckSignature(size_t signature) const;
  // The first port whose array has another size than in `signature`, or the number of ports.
  size_t FirstMisfit(size_t signature) const;
  size_t FittingSignature() const;

  const Plan& plan_;
  std::optional<Session> session_;
  // One entry for each port, kept so that a call allocates nothing.
  std::vector<void*> pointers_;
  std::vector<size_t> sizes_;
  std::vector<cl_mem> buffers_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_API_RUNNER_H_
