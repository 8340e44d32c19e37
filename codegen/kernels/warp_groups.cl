// Hopper's wgmma, in which four warps multiply 64 rows straight from local memory. NVIDIA's OpenCL
// compiler refuses it, so these instructions are comments in its PTX, which the runtime activates.
#define ON_HOPPER(instruction) "//sm_90a " instruction

// A matrix that begins at `slot`, in a panel of eight chunks to a row: swizzled over 128 bytes, with
// 1024 from each eight rows to the next.
#define MATRIX_AT(slot) (0x4000004000010000ul | ((tiles_address / 16 & 0x3FFF) + (slot)))

// Tensor cores see what the work-item wrote to local memory only after this and a barrier.
#define PUBLISH_TILES() asm volatile(ON_HOPPER("fence.proxy.async.shared::cta;")::: "memory")
#define BEGIN_GROUP_MMAS() asm volatile(ON_HOPPER("wgmma.fence.sync.aligned;")::: "memory")
#define GROUP_MMA(a_slot, b_slot)                                                  \
  asm volatile(ON_HOPPER("wgmma.mma_async.sync.aligned." GROUP_MMA_TEXT) : GROUP_SUMS \
               : "l"(MATRIX_AT(a_slot)), "l"(MATRIX_AT(b_slot)))
#define END_GROUP_MMAS() asm volatile(ON_HOPPER("wgmma.commit_group.sync.aligned;")::: "memory")
#define AWAIT_GROUP_MMAS(pending) \
  asm volatile(ON_HOPPER("wgmma.wait_group.sync.aligned %0;")::"n"(pending) : "memory")
// The second statement keeps the compiler from using a sum before the wait.
#define AWAIT_SUMS()   \
  AWAIT_GROUP_MMAS(0); \
  asm volatile("" : GROUP_SUMS::"memory")

// Keeps the compiler from moving work on `x` past the neighbouring fence or wait.
#define SETTLE(constraint, x) asm volatile("" : constraint(x)::"memory")
// Products of halves with 64 columns. The second takes its left operand from registers, and a right
// one whose rows run along the columns.
#define FOUR_SUMS(x) "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
#define SUMS_OF_64(x) \
  FOUR_SUMS(x[0]), FOUR_SUMS(x[1]), FOUR_SUMS(x[2]), FOUR_SUMS(x[3]), \
  FOUR_SUMS(x[4]), FOUR_SUMS(x[5]), FOUR_SUMS(x[6]), FOUR_SUMS(x[7])
#define MMA_64(operands)                                                                             \
  ON_HOPPER("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, "   \
            "%8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, "    \
            "%25, %26, %27, %28, %29, %30, %31}, " operands)
#define GROUP_MMA_64(sums, a_slot, b_slot)                           \
  asm volatile(MMA_64("%32, %33, 1, 1, 1, 0, 0;") : SUMS_OF_64(sums) \
               : "l"(MATRIX_AT(a_slot)), "l"(MATRIX_AT(b_slot)))
#define GROUP_MMA_64_BY_ROWS(sums, a, b_slot)                                      \
  asm volatile(MMA_64("{%32, %33, %34, %35}, %36, 1, 1, 1, 1;") : SUMS_OF_64(sums) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(MATRIX_AT(b_slot)))
