#ifndef FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_
#define FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_

#include <utility>
#include <vector>

#include "runtime/opencl/memory.h"
#include "runtime/opencl/programs.h"

namespace foldc::runtime {

// One signature's steps, each with a kernel object of its own, so that arguments are set once.
// Ports are numbered inputs first, then outputs.
class Executable {
 public:
  // The plan must outlive this.
  Executable(const Plan& plan, const Schedule& schedule, size_t signature, const Programs& programs,
             const std::vector<Owned<cl_mem>>& allocations, const Device& device);

  // Does nothing if `memory` is bound already. It is retained, so that its handle is not reused.
  void Bind(size_t port, cl_mem memory);

  // Waits for the device only to read a jump's condition, or when a loop is far ahead of it. If
  // `events` is given, it receives each launch's step and event.
  using Events = std::vector<std::pair<size_t, Owned<cl_event>>>;
  void Enqueue(cl_command_queue queue, Events* events = nullptr);

  // Every launch once, whatever the jumps say.
  void EnqueueAllLaunches(cl_command_queue queue) const;

 private:
  struct Command {
    Owned<cl_kernel> kernel;  // Null for a jump.
    size_t global[3] = {};
    size_t local[3] = {};
    cl_mem condition = nullptr;  // Of a jump, unless a port holds it.
    uint32_t trips = 0;          // Of kRepeat: how many are enqueued.
  };
  struct Binding {
    const Port* port = nullptr;
    Owned<cl_mem> memory;
    std::vector<std::pair<cl_kernel, cl_uint>> arguments;
  };

  size_t PortOf(const Argument& argument) const;
  void SetArguments(const Step& step, cl_kernel kernel,
                    const std::vector<Owned<cl_mem>>& allocations);
  void Launch(cl_command_queue queue, size_t step, cl_event* event) const;
  size_t StepAfterJump(cl_command_queue queue, size_t step);

  const std::vector<Step>* steps_;
  size_t input_count_;
  bool needs_flushes_;
  std::vector<Command> commands_;
  std::vector<Binding> bindings_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_
