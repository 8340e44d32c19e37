// Kernels that do one thing as fast as the device can. `source` holds zeros.

#ifdef COPY
kernel void measure(global const uint4* restrict source, global uint4* restrict target) {
  target[get_global_id(0)] = source[get_global_id(0)];
}
#endif

// Each work-item does ROUNDS * 8 * 8 multiply-adds, in independent chains.
#ifdef FMA
kernel void measure(global const float* source, global float* target) {
  const float factor = source[0];
  const float8 addend = vload8(1, source);
  float8 chains[8];
#pragma unroll
  for (int j = 0; j < 8; ++j) chains[j] = vload8(2 + j, source) + (float)get_global_id(0);
  // PoCL would turn a loop that all work-items share inside out, and keep the chains in memory.
  const int rounds = ROUNDS + (int)source[get_global_id(0)];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int j = 0; j < 8; ++j) chains[j] = mad(chains[j], (float8)(factor), addend);
  }
  float8 sum = 0;
#pragma unroll
  for (int j = 0; j < 8; ++j) sum += chains[j];
  target[get_global_id(0)] = dot(sum.lo + sum.hi, (float4)(1));
}
#endif

// Each warp does ROUNDS * 8 tensor-core products.
#if defined(MMA_TF32) || defined(MMA_FP16)
#ifdef MMA_TF32
#define INSTRUCTION "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#else
#define INSTRUCTION "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#endif
kernel void measure(global const uint* source, global float* target) {
  const uint operand = source[get_local_id(0)];
  float sums[8][4] = {{0}};
  for (int round = 0; round < ROUNDS; ++round) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      asm volatile(INSTRUCTION " {%0,%1,%2,%3},{%4,%4,%4,%4},{%4,%4},{%0,%1,%2,%3};"
                   : "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
                   : "r"(operand));
    }
  }
  float sum = 0;
#pragma unroll
  for (int j = 0; j < 8; ++j) sum += sums[j][0] + sums[j][1] + sums[j][2] + sums[j][3];
  target[get_global_id(0)] = sum;
}
#endif

// The same work for each warp, by Hopper's wgmma. runtime/opencl/hopper.h explains the comments.
#if defined(GROUP_MMA_TF32) || defined(GROUP_MMA_FP16)
#ifdef GROUP_MMA_TF32
#define SHAPE "m64n64k8.f32.tf32.tf32"
#define MODES "1, 1, 1"
#else
#define SHAPE "m64n64k16.f32.f16.f16"
#define MODES "1, 1, 1, 0"
#endif
#define FOUR(j) "+f"(sums[j]), "+f"(sums[j + 1]), "+f"(sums[j + 2]), "+f"(sums[j + 3])
#define SUMS FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
kernel void measure(global const uint* source, global float* target) {
  local uint tile[2048] __attribute__((aligned(1024)));
  const uint operand = source[get_local_id(0)];
  for (uint i = get_local_id(0); i < 2048; i += get_local_size(0)) tile[i] = operand;
  asm volatile("//sm_90a fence.proxy.async.shared::cta;" ::: "memory");
  barrier(CLK_LOCAL_MEM_FENCE);
  const ulong matrix = 0x4000004000010000ul | ((uint)(size_t)tile / 16 & 0x3FFF);
  float sums[32] = {0};
  // Unrolled, this is very slow to assemble.
#pragma unroll 1
  for (int round = 0; round < ROUNDS; round += 16) {
    asm volatile("//sm_90a wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      asm volatile("//sm_90a wgmma.mma_async.sync.aligned." SHAPE
                   " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
                   "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%32,%32,%32}, %33, " MODES ";"
                   : SUMS
                   : "r"(operand), "l"(matrix));
    }
    asm volatile("//sm_90a wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : SUMS::"memory");
  }
  target[get_global_id(0)] = sums[0];
}
#endif
