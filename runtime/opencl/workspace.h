#ifndef FOLDC_RUNTIME_OPENCL_WORKSPACE_H_
#define FOLDC_RUNTIME_OPENCL_WORKSPACE_H_

#include <functional>
#include <vector>

#include "runtime/opencl/scratch.h"

namespace foldc::runtime {

// What the arguments of steps stand for in one execution: sizes, scratch, ports and the seed.
class Workspace {
 public:
  Workspace(const Program& program, cl_command_queue queue);

  // Checks the shapes, and makes room for the scratch that they decide. Equal shapes cost nothing.
  void SetShapes(size_t index, const InputShapes& shapes);
  // Makes room for scratch and ports, and returns the bytes of each port. Shapes need not agree.
  std::vector<uint64_t> Reserve(size_t index, const InputShapes& shapes);

  // A run lies between these. There is one buffer for each port; a null one, or a null list, stands
  // for the workspace's own. Each is retained until another takes its place.
  void BeginRun(const cl_mem* ports);
  void SetLateSizes(const SizeValues& values, size_t step);
  void EndRun();

  // It is called whenever a step has set sizes, before any memory grows for them.
  void OnLateSizes(std::function<void()> call) { on_late_sizes_ = std::move(call); }

  // Whether it is the same in every run.
  bool IsFixed(const Argument& argument) const;
  const Memory& MemoryOf(const Argument& argument) const;
  int64_t NumberOf(const Argument& argument) const;
  int64_t KnownSize(SizeId size) const;

  // Keeps the contents.
  void GrowOwn(size_t port, uint64_t bytes, Growth growth);
  void SwapOwn(size_t port, size_t other) { std::swap(ports_[port].own, ports_[other].own); }
  const Memory& own(size_t port) const { return ports_[ports_[port].home].own; }
  bool IsGiven(size_t port) const { return ports_[port].given.get() != nullptr; }
  cl_mem port_memory(size_t port) const {
    return IsGiven(port) ? ports_[port].given.get() : own(port).get();
  }
  const std::vector<int64_t>& shape(size_t port) const { return ports_[port].shape; }
  int64_t bytes(size_t port) const { return ports_[port].bytes; }

  const Signature& signature() const { return program_.plan().signatures[signature_]; }
  size_t signature_index() const { return signature_; }
  const SizeTable& sizes() const { return sizes_[signature_]; }
  uint64_t device_bytes() const;
  void set_seed(uint64_t seed) { seed_ = seed; }
  cl_command_queue queue() const { return queue_; }
  void set_queue(cl_command_queue queue) { queue_ = queue; }

 private:
  struct PortMemory {
    std::vector<int64_t> shape;
    int64_t bytes = -1;
    size_t home = 0;  // The port whose `own` it uses: its input, if it is updated in place.
    Memory own;
    Memory given;
    bool is_misaligned = false;  // Kernels use `own` then, as a copy of `given`.
  };

  void UpdatePortShapes();
  void Bind(size_t port, cl_mem memory);
  void FitPorts(size_t first);
  void FitScratch(size_t step);

  const Program& program_;
  cl_command_queue queue_;
  size_t input_count_;
  std::vector<SizeTable> sizes_;  // For each signature.
  Scratch scratch_;
  std::vector<PortMemory> ports_;
  size_t signature_ = 0;
  bool has_shapes_ = false;
  uint64_t seed_ = 0;
  std::function<void()> on_late_sizes_ = [] {};
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_WORKSPACE_H_
