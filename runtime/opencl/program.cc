#include "runtime/opencl/program.h"

#include <utility>

#include "runtime/opencl/memory.h"

namespace foldc::runtime {

Program::Program(const Candidate& candidate, const Connection& connection,
                 const std::string& cache_folder, std::vector<std::string> rejections)
    : plan_(candidate.plan),
      fitting_(candidate.fitting),
      schedule_(candidate.schedule),
      device_(connection.device),
      context_(Shared("use the context", clRetainContext, connection.context.get())),
      kernels_(plan_, schedule_, context(), device_, cache_folder),
      weights_(UploadWeights(schedule_, candidate.weights, context(), connection.queue.get())),
      rejections_(std::move(rejections)) {}

}  // namespace foldc::runtime
