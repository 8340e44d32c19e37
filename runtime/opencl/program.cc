#include "runtime/opencl/program.h"

#include <utility>

#include "runtime/opencl/memory.h"

namespace foldc::runtime {

Program::Program(const Candidate& candidate, const Connection& connection,
                 const std::string& cache_folder, bool uses_chains,
                 std::vector<std::string> rejections)
    : plan_(candidate.plan),
      schedule_(candidate.schedule),
      device_(connection.device),
      context_(Shared("use the context", clRetainContext, connection.context.get())),
      uses_chains_(uses_chains),
      kernels_(plan_, schedule_, uses_chains, context(), device_, cache_folder),
      weights_(UploadWeights(schedule_, candidate.weights, context(), connection.queue.get())),
      rejections_(std::move(rejections)) {}

}  // namespace foldc::runtime
