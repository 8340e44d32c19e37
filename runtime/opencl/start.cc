#include "runtime/opencl/start.h"

#include <algorithm>

namespace foldc::runtime {
namespace {

cl_device_id FirstDeviceOf(cl_context context) {
  std::vector<cl_device_id> ids(
      std::max(Query<cl_uint>(clGetContextInfo, context, cl_uint{CL_CONTEXT_NUM_DEVICES}), 1U));
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  Check(clGetContextInfo(context, CL_CONTEXT_DEVICES, ids.size() * sizeof(cl_device_id),
                         static_cast<void*>(ids.data()), nullptr),
        "use the context");
  return ids[0];
}

Connection ConnectThrough(cl_command_queue queue) {
  Connection connection;
  connection.queue = Shared("use the queue", clRetainCommandQueue, queue);
  if (Failed()) return {};
  const auto properties = Query<cl_command_queue_properties>(clGetCommandQueueInfo, queue,
                                                             cl_uint{CL_QUEUE_PROPERTIES});
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    return Fail<Connection>("the queue runs out of order; the model needs one that runs in order");
  }
  connection.context =
      Shared("use the context", clRetainContext,
             Query<cl_context>(clGetCommandQueueInfo, queue, cl_uint{CL_QUEUE_CONTEXT}));
  connection.device =
      DescribeDevice(Query<cl_device_id>(clGetCommandQueueInfo, queue, cl_uint{CL_QUEUE_DEVICE}));
  return connection;
}

Connection Connect(const StartOptions& options) {
  if (options.queue != nullptr) return ConnectThrough(options.queue);
  Connection connection;
  if (options.context != nullptr) {
    cl_device_id device = FirstDeviceOf(options.context);
    if (Failed()) return {};
    connection.device = DescribeDevice(device);
    connection.context = Shared("use the context", clRetainContext, options.context);
  } else {
    connection.device = DeviceAt(options.device);
    connection.context = Make("create a context", clCreateContext, nullptr, 1U,
                              &connection.device.id, nullptr, nullptr);
  }
  connection.queue = MakeQueue(connection.context.get(), connection.device.id);
  return connection;
}

void RunSetup(const Program& program, cl_command_queue queue) {
  if (program.schedule().setup.empty() || Failed()) return;
  Workspace workspace(program, queue);
  Executable(program, program.schedule().setup, workspace).Enqueue();
}

std::unique_ptr<Execution> Attempt(const Candidate& candidate, const Connection& connection,
                                   const std::string& cache_folder, bool uses_chains,
                                   const std::vector<std::string>& rejections, bool is_last) {
  CheckLimits(candidate.schedule, connection.device);
  if (Failed()) return nullptr;
  const auto program =
      std::make_shared<const Program>(candidate, connection, cache_folder, uses_chains, rejections);
  RunSetup(*program, connection.queue.get());
  if (Failed()) return nullptr;
  auto execution = std::make_unique<Execution>(program, connection.queue.get());
  if (Failed()) return nullptr;
  // Only a launch shows that the driver takes a kernel, and only those that did are cached.
  const bool wants_proof = !is_last || !cache_folder.empty();
  if (wants_proof && program->kernels().built_from_source() > 0) execution->TryLaunches();
  execution->Finish();
  if (!Failed()) program->kernels().StoreBinaries();
  return execution;
}

std::unique_ptr<Execution> FirstThatWorks(size_t count,
                                          const std::function<Candidate(size_t)>& candidate_at,
                                          const Connection& connection,
                                          const StartOptions& options) {
  if (Failed()) return nullptr;
  using Chains = StartOptions::Chains;
  const bool may_chain = options.chains == Chains::kAlways ||
                         (options.chains != Chains::kNever && connection.device.Has(kTensorCores));
  std::vector<std::string> rejections;
  for (size_t index = 0; index < count; ++index) {
    const Candidate candidate = candidate_at(index);
    for (const bool chains : {true, false}) {
      if (chains && (!may_chain || candidate.schedule.chains.empty())) continue;
      std::unique_ptr<Execution> execution;
      std::string error;
      const bool works = Guard(error, [&] {
        execution = Attempt(candidate, connection, options.cache_folder, chains, rejections,
                            !chains && index + 1 == count);
      });
      if (works) return execution;
      clFinish(connection.queue.get());
      rejections.push_back("the " + candidate.schedule.target + " schedule" +
                           (chains ? " in chains: " : ": ") + error);
    }
  }
  std::string message = "the model cannot run on " + connection.device.name;
  for (const std::string& rejection : rejections) message += "\n  " + rejection;
  return Fail<std::unique_ptr<Execution>>(message);
}

}  // namespace

std::unique_ptr<Execution> Start(const Plan& plan, const Weights& weights,
                                 const StartOptions& options) {
  const Connection connection = Connect(options);
  const std::vector<const Schedule*> schedules = SuitedSchedules(plan, connection.device);
  const auto candidate = [&](size_t index) { return Candidate{plan, *schedules[index], weights}; };
  return FirstThatWorks(schedules.size(), candidate, connection, options);
}

std::unique_ptr<Execution> Start(size_t count, const std::function<Candidate(size_t)>& candidate,
                                 const StartOptions& options) {
  return FirstThatWorks(count, candidate, Connect(options), options);
}

}  // namespace foldc::runtime
