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
