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

// Tries again for as long as a failure shows something that the schedule can do without. Null if
// it does not work; then `error` says why.
std::unique_ptr<Execution> StartFitted(const Candidate& candidate, const Connection& connection,
                                       const StartOptions& options, bool is_last,
                                       const std::vector<std::string>& rejections,
                                       std::string& error) {
  using Chains = StartOptions::Chains;
  const std::string& cache_folder = options.cache_folder;
  Findings findings;
  findings.may_chain = options.chains == Chains::kAlways ||
                       (options.chains != Chains::kNever && connection.device.Has(kTensorCores));
  while (true) {
    const auto fitting = std::make_shared<const Fitting>(
        FitToDevice(candidate.schedule, connection.device, findings));
    if (!Guard(error, [&] { CheckLimits(fitting->schedule, connection.device); })) return nullptr;
    std::shared_ptr<const Program> program;
    std::unique_ptr<Execution> execution;
    const bool works = Guard(error, [&] {
      const Candidate fitted{candidate.plan, fitting->schedule, candidate.weights, fitting};
      auto built = std::make_shared<const Program>(fitted, connection, cache_folder, rejections);
      if (Failed()) return;
      program = std::move(built);
      RunSetup(*program, connection.queue.get());
      if (Failed()) return;
      execution = std::make_unique<Execution>(program, connection.queue.get());
      if (Failed()) return;
      // Only a launch shows that the driver takes a kernel, and only those that did are cached.
      const bool wants_proof = !is_last || fitting->has_extras || !cache_folder.empty();
      if (wants_proof && program->kernels().built_from_source() > 0) execution->TryLaunches();
      execution->Finish();
      if (!Failed()) program->kernels().StoreBinaries();
    });
    if (works) return execution;
    clFinish(connection.queue.get());
    if (program &&
        FindRefusedGroups(fitting->schedule, program->kernels(), connection.device, findings)) {
      program->kernels().StoreBinaries();  // The next start asks them the same.
    } else if (fitting->has_extras) {
      findings.failure = "at first it failed, with: " + error.substr(0, error.find('\n'));
    } else {
      return nullptr;
    }
  }
}

std::unique_ptr<Execution> FirstThatWorks(size_t count,
                                          const std::function<Candidate(size_t)>& candidate_at,
                                          const Connection& connection,
                                          const StartOptions& options) {
  if (Failed()) return nullptr;
  std::vector<std::string> rejections;
  for (size_t index = 0; index < count; ++index) {
    const Candidate candidate = candidate_at(index);
    std::string error;
    auto execution =
        StartFitted(candidate, connection, options, index + 1 == count, rejections, error);
    if (execution) return execution;
    rejections.push_back("the " + candidate.schedule.target + " schedule: " + error);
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
