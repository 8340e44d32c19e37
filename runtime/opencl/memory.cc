#include "runtime/opencl/memory.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include "runtime/base/parallel.h"
#include "runtime/plan/pack.h"

namespace foldc::runtime {
namespace {

// Some drivers fill slowly with a short pattern.
constexpr cl_uint kZeros[4] = {};

size_t BufferBytes(uint64_t bytes) {
  return static_cast<size_t>(std::max<uint64_t>(bytes, sizeof(kZeros)));
}

std::string Allocating(uint64_t bytes) {
  return "allocate " + std::to_string(bytes) + " bytes of device memory";
}

// Touching fresh memory page by page takes longer than packing into it.
void PreferHugePages([[maybe_unused]] char* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  const size_t skipped = (0 - reinterpret_cast<uintptr_t>(memory)) % kHugePageBytes;
  if (bytes >= skipped + kHugePageBytes) {
    madvise(memory + skipped, (bytes - skipped) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
#endif
}

bool RunsOnProcessor(cl_command_queue queue) {
  auto* const device = Query<cl_device_id>(clGetCommandQueueInfo, queue, cl_uint{CL_QUEUE_DEVICE});
  return Query<cl_device_type>(clGetDeviceInfo, device, cl_uint{CL_DEVICE_TYPE}) ==
         CL_DEVICE_TYPE_CPU;
}

bool HoldsHalfTexels(const Allocation& allocation) {
  return allocation.kind == Allocation::Kind::kHalfImage ||
         allocation.kind == Allocation::Kind::kHalfWeightImage;
}

Owned<cl_mem> MakeImage(cl_context context, const Allocation& allocation, cl_mem_flags flags,
                        void* texels) {
  cl_image_format format{CL_RGBA, CL_FLOAT};
  if (HoldsHalfTexels(allocation)) format.image_channel_data_type = CL_HALF_FLOAT;
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE2D;
  description.image_width = std::max(allocation.width, 1U);
  description.image_height = std::max(allocation.height, 1U);
  return Make("allocate an image", clCreateImage, context, flags, &format, &description, texels);
}

void ApplyPacks(const std::vector<const Pack*>& packs, const Weights& weights, char* target,
                size_t bytes) {
  ForEachInParallel(packs.size(), [&](size_t index) {
    ApplyPack(*packs[index], weights.at(packs[index]->weight), target, bytes);
  });
}

Owned<cl_mem> MakePackedImage(const Allocation& allocation, const std::vector<const Pack*>& packs,
                              const Weights& weights, cl_context context) {
  std::vector<char> texels(BufferBytes(BytesOf(allocation)));
  ApplyPacks(packs, weights, texels.data(), texels.size());
  return MakeImage(context, allocation, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, texels.data());
}

Owned<cl_mem> MakePacked(const Allocation& allocation, const std::vector<const Pack*>& packs,
                         const Weights& weights, cl_context context, cl_command_queue queue) {
  const size_t bytes = BufferBytes(allocation.bytes);
  const std::string action = Allocating(bytes);
  const cl_mem_flags access = packs.empty() ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
  auto buffer = Make(action.c_str(), clCreateBuffer, context, access, bytes, nullptr);
  if (Failed()) return nullptr;
  // A processor's buffer is host memory, so it is filled where it lies.
  const bool is_mapped = RunsOnProcessor(queue);
  const auto release = [&](char* memory) {
    if (!is_mapped) return std::free(memory);
    clEnqueueUnmapMemObject(queue, buffer.get(), memory, 0, nullptr, nullptr);
    clFinish(queue);
  };
  cl_int code = CL_SUCCESS;
  std::unique_ptr<char, decltype(release)> host(
      static_cast<char*>(is_mapped ? clEnqueueMapBuffer(queue, buffer.get(), CL_TRUE,
                                                        CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0,
                                                        nullptr, nullptr, &code)
                                   : std::calloc(bytes, 1)),
      release);
  Check(code, action.c_str());
  if (!host) return Fail<Owned<cl_mem>>(kOutOfMemory);
  PreferHugePages(host.get(), bytes);
  if (is_mapped) std::memset(host.get(), 0, bytes);
  ApplyPacks(packs, weights, host.get(), bytes);
  if (!is_mapped && !Failed()) {
    Check(clEnqueueWriteBuffer(queue, buffer.get(), CL_TRUE, 0, bytes, host.get(), 0, nullptr,
                               nullptr),
          action.c_str());
  }
  host.reset();
  return buffer;
}

}  // namespace

bool IsImage(const Allocation& allocation) {
  return allocation.kind != Allocation::Kind::kWeights &&
         allocation.kind != Allocation::Kind::kScratch;
}

bool HoldsWeights(const Allocation& allocation) {
  return allocation.kind == Allocation::Kind::kWeights ||
         allocation.kind == Allocation::Kind::kFloatWeightImage ||
         allocation.kind == Allocation::Kind::kHalfWeightImage;
}

uint64_t BytesOf(const Allocation& allocation) {
  if (!IsImage(allocation)) return allocation.bytes;
  const uint64_t texel_bytes = HoldsHalfTexels(allocation) ? 8 : 16;
  return texel_bytes * allocation.width * allocation.height;
}

Memory::Memory(Owned<cl_mem> handle, uint64_t bytes) : handle_(std::move(handle)), bytes_(bytes) {
  static std::atomic<size_t> made{0};
  serial_ = ++made;
}

void EnqueueZeros(cl_command_queue queue, cl_mem buffer, uint64_t bytes, const char* action) {
  if (Failed()) return;
  const auto size = static_cast<size_t>(bytes);
  const size_t bulk = size - size % sizeof(kZeros);
  if (bulk > 0) {
    Check(clEnqueueFillBuffer(queue, buffer, kZeros, sizeof(kZeros), 0, bulk, 0, nullptr, nullptr),
          action);
  }
  if (bulk < size) {
    Check(clEnqueueFillBuffer(queue, buffer, kZeros, 1, bulk, size - bulk, 0, nullptr, nullptr),
          action);
  }
}

Memory ZeroedBuffer(cl_context context, cl_command_queue queue, uint64_t bytes) {
  const std::string action = Allocating(bytes);
  const size_t size = BufferBytes(bytes);
  auto buffer =
      Make(action.c_str(), clCreateBuffer, context, cl_mem_flags{CL_MEM_READ_WRITE}, size, nullptr);
  EnqueueZeros(queue, buffer.get(), size, action.c_str());
  return {std::move(buffer), bytes};
}

Memory ZeroedImage(cl_context context, cl_command_queue queue, const Allocation& allocation) {
  auto image = MakeImage(context, allocation, CL_MEM_READ_WRITE, nullptr);
  if (Failed()) return {};
  const size_t origin[3] = {};
  const size_t region[3] = {std::max(allocation.width, 1U), std::max(allocation.height, 1U), 1};
  Check(clEnqueueFillImage(queue, image.get(), kZeros, origin, region, 0, nullptr, nullptr),
        "fill an image");
  return {std::move(image), BytesOf(allocation)};
}

void EnqueueCopy(cl_command_queue queue, const Memory& source, uint64_t source_offset,
                 const Memory& target, uint64_t target_offset, uint64_t bytes) {
  if (bytes == 0 || Failed()) return;
  Check(clEnqueueCopyBuffer(queue, source.get(), target.get(), static_cast<size_t>(source_offset),
                            static_cast<size_t>(target_offset), static_cast<size_t>(bytes), 0,
                            nullptr, nullptr),
        "copy device memory");
}

std::vector<Owned<cl_mem>> UploadWeights(const Schedule& schedule, const Weights& weights,
                                         cl_context context, cl_command_queue queue) {
  std::vector<std::vector<const Pack*>> packs(schedule.allocations.size());
  for (const Pack& pack : schedule.packs) packs.at(pack.allocation).push_back(&pack);
  std::vector<Owned<cl_mem>> memory(packs.size());
  for (size_t index = 0; index < packs.size(); ++index) {
    const Allocation& allocation = schedule.allocations[index];
    if (!HoldsWeights(allocation)) continue;
    memory[index] = IsImage(allocation)
                        ? MakePackedImage(allocation, packs[index], weights, context)
                        : MakePacked(allocation, packs[index], weights, context, queue);
  }
  return memory;
}

PinnedMemory::PinnedMemory(cl_context context, cl_command_queue queue, size_t bytes)
    : queue_(queue),
      buffer_(
          clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BufferBytes(bytes), nullptr, nullptr)) {
  if (!buffer_) return;
  data_ = clEnqueueMapBuffer(queue, buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                             BufferBytes(bytes), 0, nullptr, nullptr, nullptr);
}

PinnedMemory::~PinnedMemory() {
  if (data_ == nullptr) return;
  clEnqueueUnmapMemObject(queue_, buffer_.get(), data_, 0, nullptr, nullptr);
  clFinish(queue_);
}

}  // namespace foldc::runtime
