// Everything needed to run a model on OpenCL, as plain data. C++17.
#ifndef FOLDC_RUNTIME_PLAN_PLAN_H_
#define FOLDC_RUNTIME_PLAN_PLAN_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foldc::runtime {

// An integer that each call decides. `a` and `b` index earlier sizes, unless the kind says more.
// A late size, and all that follows from it, is unknown until a step sets it.
struct Size {
  enum class Kind : uint8_t {
    kNumber,  // `a` itself.
    kInput,   // Of input number `a`, axis number `b`.
    kLate,  // Setting one makes the late sizes after it unknown again, as a loop's next turn needs.
    kAdd,
    kMultiply,
    kDivide,  // Rounds down. By zero it gives zero.
    kMin,
    kMax,
    // With these of a divisor `a`, and n below 2^31, n / a is (mul_hi(n, reciprocal) + n) >> shift.
    kReciprocal,
    kShift,
  };
  Kind kind = Kind::kNumber;
  int64_t a = 0;
  int64_t b = 0;
};
using SizeId = int32_t;  // An index into Signature::sizes.
inline constexpr SizeId kNoSize = -1;

// The model cannot run if `margin` is negative. The error is text[0], the value of shown[0],
// text[1], and so on, and then the inputs and axes that the margin follows from.
struct SizeCheck {
  SizeId margin = 0;
  std::vector<std::string> text;
  std::vector<SizeId> shown;
};

// An input or output: dense, row-major, in the model's own element type.
struct Port {
  std::string name;
  int dtype = 0;               // ONNX's TensorProto.DataType.
  std::vector<int64_t> shape;  // -1 where a size is free.
  uint64_t bytes = 0;          // 0 if any is.

  // These are empty and unused if none is free.
  std::vector<SizeId> sizes;            // For each axis. An input must have just these.
  std::vector<std::string> size_names;  // For each axis; "" if it has none.
  std::vector<int64_t> typical;         // The shape that the kernels were chosen for.
  std::vector<int64_t> largest;         // -1 where there is no bound.
  SizeId free_bytes = kNoSize;

  // Of an input that is updated in place: bytes that steps may use of its buffer, once known.
  std::vector<SizeId> room{};
};

// One set of input shapes, and the output shapes that follow from it.
struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Size> sizes;        // Every schedule's.
  std::vector<SizeCheck> checks;  // Of what the inputs' shapes alone decide, before any step.
};

// Device memory that a schedule owns. Buffers start as zeros.
struct Allocation {
  enum class Kind : uint8_t {
    kWeights,
    kScratch,
    kFloatImage,
    kHalfImage,
    kFloatWeightImage,  // Packs fill it as if it were a buffer of its rows.
    kHalfWeightImage,
  };
  Kind kind = Kind::kScratch;
  uint64_t bytes = 0;
  uint32_t width = 0;  // Of an RGBA image2d, in texels.
  uint32_t height = 0;
};

// Scratch in an allocation whose layout follows the sizes. Blocks are listed from the bottom up:
// each lies above the earlier ones of its allocation that share a step with it, at a multiple of
// 256.
struct Block {
  uint32_t allocation = 0;
  SizeId bytes = 0;
  uint32_t first_step = 0;  // Inclusive. Between these its contents must survive any growth.
  uint32_t last_step = 0;
};

// Copies a box of elements from a stored weight to where a kernel wants it, once, at creation.
struct Pack {
  enum class Convert : uint8_t {
    kNone,
    kFloatToHalf,  // To nearest even. Finite values beyond the range become the largest half.
    kFloatToTf32,  // To nearest, in a float whose low 13 bits are zero.
  };
  struct Axis {  // Strides count elements; the last axis is the innermost loop.
    int64_t size = 0;
    int64_t source_stride = 0;  // May be zero or negative.
    int64_t target_stride = 0;
  };
  uint32_t weight = 0;         // Index into Plan::weight_bytes. Its bytes may be unaligned.
  uint64_t source_offset = 0;  // Bytes.
  uint32_t allocation = 0;
  uint64_t target_offset = 0;  // Bytes.
  uint32_t element_bytes = 0;  // Of the source: 1, 2, 4 or 8.
  Convert convert = Convert::kNone;
  std::vector<Axis> axes;  // None for a single element.
};

// A program's source is the schedule's prelude, then the pieces of any number of its kernels.
struct Kernel {
  std::string entry;
  std::vector<uint32_t> pieces;  // Indexes into Plan::sources.
  uint32_t local_memory_bytes = 0;
  // Which of its images, counted in order, are buffers on this device. It is not stored.
  std::vector<uint32_t> images_in_buffers{};
};

struct Argument {
  enum class Kind : uint8_t {
    kInput,
    kOutput,
    kAllocation,
    kUint,
    kSize,         // Its low 32 bits.
    kBlockOffset,  // In bytes, as a uint.
    kSeed,         // A ulong for random operators, which the caller may set and each call advances.
  };
  Kind kind = Kind::kUint;
  uint32_t value = 0;  // The index of the port, allocation, size or block, or the number itself.
};

struct Step {
  enum class Kind : uint8_t {
    kLaunch,
    kJump,
    kJumpIfFalse,  // By a bool that the host reads: its memory and byte offset. Or by one kSize.
    kRepeat,       // Its argument says how often the steps from `target` to it run in all.
    kReadSizes,    // Memory and byte offset of int64s, then the late kSize that each one sets.
    kSetSizes,     // Pairs of kSize: a late one, and its value. All are read before any is set.
    kCheck,
  };
  Kind kind = Kind::kLaunch;

  uint32_t kernel = 0;  // Index into Schedule::kernels.
  std::vector<Argument> arguments;
  std::array<uint64_t, 3> global{1, 1, 1};
  std::array<uint64_t, 3> local{0, 0, 0};  // Zeros leave it to the driver.
  uint32_t target = 0;                     // Of a jump: a step's index, or the count to finish.
  SizeId free_global = kNoSize;            // Replaces global[0]. A launch of none is skipped.
  std::vector<SizeCheck> checks;           // Of kCheck.
  bool takes_smaller_groups = false;       // Any that divide local[0] will do.
  uint32_t items_per_launch = 0;           // If not 0, more could wake a GPU's watchdog.

  // For profiles and reports only.
  std::string label;
  std::vector<int32_t> origins;  // The source model's nodes that this computes.
  uint64_t flops = 0;
  uint64_t bytes_moved = 0;
  uint64_t activation_bytes_live = 0;
};

// One launch that does the work of the steps from `first` to before `end`: launches, and last
// perhaps the kRepeat that goes back to `first`. See codegen/kernels/chain.cl.
struct Chain {
  struct Link {
    uint32_t step = 0;
    std::vector<Argument> words;  // Its row of the kernel's table.
  };
  uint32_t signature = 0;
  uint32_t first = 0;
  uint32_t end = 0;
  uint32_t kernel = 0;
  uint32_t group_size = 0;
  uint32_t table_words = 0;
  // A call takes the steps themselves if they have more work-groups, or one that is no link has
  // any.
  uint32_t most_groups = 0;
  std::vector<Argument> memories;  // The kernel's arguments after its table and its counters.
  std::vector<Link> links;
};

// Launches that do one step's work in smaller work-groups, for a device that refuses the step.
struct Spare {
  uint32_t signature = 0;
  uint32_t step = 0;
  std::vector<Step> launches;
};

enum Feature : uint8_t {
  kGpu = 1,          // Any device but a CPU.
  kTensorCores = 2,  // NVIDIA's, of compute capability 8.0 or later, by inline PTX.
  kWarpGroups = 4,   // Compute capability 9.0 itself: see runtime/opencl/hopper.h.
};

// The devices that a schedule is made for.
struct Requirements {
  uint32_t features = 0;
  std::vector<std::string> names;  // If there are any, its name or its vendor's holds one of them.
};

// A whole way to run the model on one kind of device.
struct Schedule {
  std::string target;  // "hopper", say,
  std::string family;  // which is of "nvidia".
  Requirements needs;
  // What a device must offer, beside room for the allocations and the launches' work-groups.
  uint64_t local_memory_bytes = 0;
  uint64_t parameter_bytes = 0;
  bool needs_double = false;

  std::string build_options;
  std::vector<uint32_t> prelude;  // Indexes into Plan::sources.
  std::vector<Kernel> kernels;
  std::vector<Allocation> allocations;  // All signatures share them.
  std::vector<Pack> packs;
  // Launches that run once, at creation. They fill the allocations of weights that have no packs.
  std::vector<Step> setup;
  std::vector<std::vector<Step>> steps;    // For each signature. They need an in-order queue.
  std::vector<std::vector<Block>> blocks;  // For each signature.
  std::vector<Chain> chains;               // Of those that begin at a step, the first that applies.
  std::vector<Spare> spares{};
  bool needs_long = false;  // OpenCL's embedded profile may lack 64-bit integers.
  // What its kernels have portable stand-ins for: see runtime/opencl/fitting.h.
  bool images_are_optional = false;
  bool uses_sub_groups = false;
};

// An output that stays on the device and is the next call's input.
struct StatePair {
  uint32_t input = 0;
  uint32_t output = 0;
  bool appends = false;  // The output starts with the input, as a cache does, so it can be rewound.
  bool in_place = false;    // Both lie in the input's buffer.
  int32_t outer_axis = -1;  // Then this one, along which they grow, is outermost there.
};

struct Plan {
  std::vector<Signature> signatures;
  std::vector<StatePair> state;
  std::vector<uint64_t> weight_bytes;  // The size of each stored weight.
  std::vector<std::string> sources;    // OpenCL C text.
  std::vector<Schedule> schedules;     // Best first; the first that suits the device runs.
};

// The bytes of each stored weight, as Plan::weight_bytes lists them.
using Weights = std::vector<std::string_view>;

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_PLAN_PLAN_H_
