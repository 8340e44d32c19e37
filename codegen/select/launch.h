// From a stage to the kernel that runs it.
#ifndef FOLDC_CODEGEN_SELECT_LAUNCH_H_
#define FOLDC_CODEGEN_SELECT_LAUNCH_H_

#include <array>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"

namespace foldc {

// A kernel gets a field as its memory and, where that memory holds others too, a byte offset.
struct FieldArgument {
  enum class Kind : uint8_t { kMemory, kOffset };
  Kind kind;
  FieldId field;
  std::string type;  // Of the kernel's parameter.
  std::string name;
};

struct Launch {
  std::string family;               // "map", "gemm", ...
  std::string template_file;        // In codegen/kernels/.
  std::string instance;             // The #defines and accessors that specialise it.
  std::vector<std::string> macros;  // What `instance` defines.
  std::vector<FieldArgument> arguments;
  std::array<uint64_t, 3> global{1, 1, 1};
  std::array<uint64_t, 3> local{0, 0, 0};
  int64_t local_memory_bytes = 0;
  int64_t flops = 0;
  bool needs_double = false;
  Tunable tunable;  // Without a key if there is no choice.
};

// What selection works from. It adds fields to the pipeline for the weights that it packs.
struct Selection {
  bool is_cpu() const { return target.device_class == runtime::DeviceClass::kCpu; }
  bool is_nvidia() const { return target.device_class == runtime::DeviceClass::kNvidia; }
  bool has_tensor_cores() const { return is_nvidia() && options.precision != Precision::kFp32; }

  // The variant that the tuning file names, or "".
  std::string_view Tuned(std::string_view key) const;
  // The index of the variant to use: the tuned one if it is still among `variants`, else the first.
  size_t Choose(std::string_view key, std::vector<std::string> variants, Launch& launch) const;

  Pipeline& pipeline;
  const Target& target;
  const CodegenOptions& options;
};

// A stage is one launch, but for a concat of more parts than a kernel has arguments.
std::vector<Launch> SelectKernels(const Stage& stage, const Selection& selection);

Launch SelectMap(const Stage& stage, const Selection& selection);
Launch SelectReduce(const Stage& stage, const Selection& selection);
Launch SelectRegisterGemm(const Stage& stage, const Selection& selection);
Launch SelectTiledGemm(const Stage& stage, const Selection& selection);
Launch SelectTensorCoreGemm(const Stage& stage, const Selection& selection);
Launch SelectAttention(const Stage& stage, const Selection& selection);
std::vector<Launch> SelectConcat(const Stage& stage, const Selection& selection);

// Sets a one-dimensional grid.
inline void SetGrid(Launch& launch, int64_t groups, int64_t group_size) {
  launch.global = {static_cast<uint64_t>(groups * group_size), 1, 1};
  launch.local = {static_cast<uint64_t>(group_size), 1, 1};
}

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_LAUNCH_H_
