#ifndef FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_
#define FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_

#include <optional>
#include <utility>
#include <vector>

#include "runtime/opencl/recorder.h"
#include "runtime/opencl/workspace.h"

namespace foldc::runtime {

// A list of steps on a workspace. Each launch has a kernel object of its own, so that an argument
// is set only when its value changes.
class Executable {
 public:
  // All three must outlive this.
  Executable(const Program& program, const std::vector<Step>& steps, Workspace& workspace);
  // Also takes the signature's chains.
  Executable(const Program& program, size_t signature, Workspace& workspace);

  // Waits for the device only to read a condition or sizes, or when a loop is far ahead of it. If
  // `events` is given, it receives each launch's step and event.
  using Events = std::vector<std::pair<size_t, Owned<cl_event>>>;
  void Enqueue(Events* events = nullptr);

  // Every launch once, whatever the jumps say. With free sizes, only those before the first step
  // that could make them unsafe.
  void EnqueueTrial();

 private:
  struct Slot {
    cl_uint index = 0;
    Argument argument;
    std::optional<uint64_t> value;  // The number, or the memory's serial, that the kernel has.
  };
  struct Command {
    Owned<cl_kernel> kernel;     // Of a launch.
    std::vector<Slot> slots;     // Its arguments that may change.
    int64_t trips = 0;           // Of kRepeat: how many are enqueued.
    std::vector<size_t> chains;  // Those that begin here.
  };

  struct ChainCommand : Command {
    const Chain* chain = nullptr;
    uint64_t groups = 0;
    std::vector<uint32_t> table;  // What the kernel has.
  };

  void Prepare(Command& command, const Program& program, uint32_t kernel,
               const std::vector<Argument>& arguments, cl_uint first);
  void Dispatch(const Command& command, size_t index, const Grid& grid, Events* events);
  bool Applies(ChainCommand& command);
  // Launches the step, or a chain that begins with it. Returns the next step.
  size_t LaunchFrom(size_t index, Events* events);
  void Update(cl_kernel kernel, Slot& slot) const;
  void Launch(size_t index, Events* events);
  // Sets the launch's arguments. Its grid is empty if it is skipped.
  Grid GridOf(size_t index);
  bool Replay();
  void ReadMemory(const Step& step, void* target, size_t bytes) const;
  bool ConditionOf(const Step& step) const;
  void ReadSizes(size_t index);
  void SetSizes(size_t index);
  // Carries out a step that is not a launch, and returns the next one.
  size_t Control(size_t index);

  const std::vector<Step>* steps_;
  Workspace* workspace_;
  uint64_t compute_units_;
  size_t launches_per_flush_;  // 0 for never.
  std::vector<Command> commands_;
  std::vector<ChainCommand> chains_;
  Memory chain_counters_;
  std::unique_ptr<Recorder> recorder_;  // Null unless every call can be recorded.
  std::vector<SizeId> read_ids_;        // Of the sizes that any kReadSizes sets.
  size_t launches_ = 0;                 // Since the run began or waited.
  // Kept so that a run allocates nothing.
  std::vector<int64_t> read_sizes_;
  SizeValues late_sizes_;
  std::vector<uint32_t> table_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_EXECUTABLE_H_
