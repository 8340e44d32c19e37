// What every task may use. A task is a template of this folder, preceded by the #defines and
// accessors that specialise it; NAME(x) makes x the instance's own. Its macros end with it.
// The runtime defines each HAS_ macro that is not defined here: see runtime/opencl/fitting.cc.
#ifdef HAS_NO_DOUBLES
#define double float
#define double2 float2
#define double4 float4
#define double8 float8
#define double16 float16
#elif defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Half arithmetic, with floats as its stand-in.
#if defined(cl_khr_fp16) && defined(WANTS_HALF_ARITHMETIC)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALF half
#else
#define HALF float
#endif

// A long launch comes in parts, and OpenCL adds their offsets only to global ids.
#ifdef SPLITS_LAUNCHES
#define get_group_id(axis) (get_group_id(axis) + (uint)get_global_offset(axis) / (uint)get_local_size(axis))
#endif

#if defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define IS_NVIDIA 1
#else
#define IS_NVIDIA 0
#endif

// PTX is for reduced precision on NVIDIA's own compiler. Elsewhere portable code stands in for it.
#if defined(ALLOW_PTX) && IS_NVIDIA
#define HAS_PTX 1
#else
#define HAS_PTX 0
#endif

// A kernel's local memory. The stand-ins for PTX exchange six words a work-item.
#if HAS_PTX
#define DECLARE_SCRATCH(bytes, items) local uint4 scratch[(bytes) / 16] __attribute__((aligned(1024)))
#elif defined(ALLOW_PTX)
#define DECLARE_SCRATCH(bytes, items) \
  local uint4 scratch[((bytes) + 24 * (items)) / 16] __attribute__((aligned(32)))
#else
#define DECLARE_SCRATCH(bytes, items) local uint4 scratch[(bytes) / 16] __attribute__((aligned(32)))
#endif

#define INLINE static inline __attribute__((always_inline))
// Among barriers that not every work-group reaches, PoCL mishandles branches on the work-item.
#if defined(USES_BARRIERS) && defined(POCL_DEVICE_ADDRESS_BITS)
#define ITEM_TASK static __attribute__((noinline))
#else
#define ITEM_TASK INLINE
#endif
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// Mesa keeps an array in memory if it decays to a pointer or is indexed by a literal 0. It drops
// what is written past the end of an inner array, so an accessor is given a flat one.
INLINE int first_index(void) { return 0; }
#define START(array) (&(array)[first_index()])
#define LIST_FROM(x, i) (x)[i], (x)[i + 1], (x)[i + 2], (x)[i + 3]
#define LIST_4(x) LIST_FROM(x, first_index())
#define LIST_8(x) LIST_4(x), LIST_FROM(x, 4)
#define LIST_16(x) LIST_8(x), LIST_FROM(x, 8), LIST_FROM(x, 12)

// Eight floats from an accessor, by way of the caller's array `elements`.
#define LOAD_8(operand, batch, row, chunk) \
  (NAME(operand)(ARGS, batch, row, chunk, START(elements)), (float8)(LIST_8(elements)))
INLINE float sum_of_8(float8 x) {
  const float4 pairs = x.lo + x.hi;
  return pairs.x + pairs.y + (pairs.z + pairs.w);
}

// SHUFFLE_XOR reaches the work-items whose ITEM_ID differs by less than SHUFFLE_REACH.
#if HAS_PTX
#define ITEM_ID get_local_id(0)
#define SHUFFLE_REACH 32
INLINE uint shuffle_word(uint word, uint mask) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(mask));
  return word;
}
#define SHUFFLE_XOR(type, x, mask) ({                                  \
  union { uint words[2]; type value; } both = {{0, 0}};                \
  both.value = (x);                                                    \
  both.words[0] = shuffle_word(both.words[0], mask);                   \
  if (sizeof(x) > 4) both.words[1] = shuffle_word(both.words[1], mask); \
  both.value; })
#elif defined(HAS_SHUFFLES) || defined(HAS_INTEL_SHUFFLES)
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define ITEM_ID (get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id())
#define SHUFFLE_REACH (get_max_sub_group_size() & -get_max_sub_group_size())
#ifdef HAS_SHUFFLES
#define SHUFFLE_XOR(type, x, mask) sub_group_shuffle_xor(x, mask)
#else
#define SHUFFLE_XOR(type, x, mask) intel_sub_group_shuffle_xor(+(x), mask)
#endif
#else
#define ITEM_ID get_local_id(0)
#define SHUFFLE_REACH 1
#define SHUFFLE_XOR(type, x, mask) (x)
#endif

// A GEMM's ADD_PRODUCT adds a scalar times a vector of `lanes` to `sums`.
#define ADD_PLAIN_PRODUCT(sums, a, b, lanes) sums = (a) * (b) + sums
// A long sum loses accuracy, so every FLUSH turns it moves into a second one. `each` is a loop's head.
#define FLUSH_SUMS(turn, each, sum, total) \
  if (FLUSH > 0 && (uint)((turn) + 1) % GREATER(FLUSH, 1) == 0) each { total += sum; sum = 0; }

// These pass NaN on, as ONNX's operators do and OpenCL's built-ins do not.
#define NAN_MAX(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define NAN_MIN(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define MAX_OF(a, b) (sizeof(a) == 4 ? max_float(a, b) : NAN_MAX(a, b))
#define MIN_OF(a, b) (sizeof(a) == 4 ? min_float(a, b) : NAN_MIN(a, b))
#define IS_MINUS_ONE(x) ((x) < 0 && (x) == -1)
#define TRUNCATE(type, x) \
  (fabs(x) < (sizeof(type) == 4 ? 0x1p31f : 0x1p63f) ? (type)(x) : (type)1 << (8 * sizeof(type) - 1))

// The host has worked out the reciprocal and the shift.
INLINE int divide_by_size(uint index, uint reciprocal, uint shift) {
  return (mul_hi(index, reciprocal) + index) >> shift;
}
INLINE int floor_divide(int a, int b) { return b < 1 ? 0 : a < 0 ? ~(~a / b) : a / b; }

// One correction of a quotient that may be a few units in the last place off.
INLINE float divide_exactly(float a, float b) {
  const float quotient = a / b;
  return isfinite(quotient) ? fma(fma(-quotient, b, a), 1 / b, quotient) : quotient;
}

// x / scale where that is in a quantised type's range, for a scale far from 0 and infinity.
INLINE float steps_of(float x, float scale) {
#if IS_NVIDIA
  const float steps = x * (1 / scale);
  return fabs(steps) < 0x1p20f ? fma(fma(-steps, scale, x), 1 / scale, steps) : steps;
#else
  return x / scale;
#endif
}

// NVIDIA's conversion from 8 bits takes as long as eight additions.
INLINE float byte_to_float(int x) { return IS_NVIDIA ? as_float(x + 0x4B400000) - 0x1.8p23f : x; }

// PoCL calls its erf a lane at a time, and Mesa's spills. This fitted quotient is within 5e-7.
#if !IS_NVIDIA
#define ERF(x) (sizeof(x) == 4 ? fitted_erf(x) : erf(x))
INLINE float fitted_erf(float x) {
  const float s = x * x;
  const float p = ((((1.9867805e-6f * s + 2.8456733e-4f) * s + 3.8833877e-3f) * s + 0.05310188f) * s + 0.19354603f) * s + 1.1283791f;
  const float q = ((((3.7420232e-5f * s + 1.1855826e-3f) * s + 0.015207337f) * s + 0.1153504f) * s + 0.50485826f) * s + 1;
  const float y = s > 15.2f ? x : x * p / q;
  return y > 1 ? 1 : y < -1 ? -1 : y;
}
#else
#define ERF erf
#endif

// NVIDIA's exp2 spends most of its steps on subnormal results.
INLINE float power_of_two(float x) {
#if IS_NVIDIA
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2(x);
#endif
}

// x / (1 + exp(u)). NVIDIA's own exp and `/` take several times as long.
INLINE float gated(float x, float u) {
#if IS_NVIDIA
  float share = 1 + power_of_two(u * M_LOG2E_F);
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(share));
  return x * share;
#else
  return x / (1 + exp(u));
#endif
}

// The fitted logarithm of the tail gives it within 1e-6, in a third of erf's steps.
INLINE float normal_cdf(float x) {
#ifdef POCL_DEVICE_ADDRESS_BITS
  return 0.5f + 0.5f * fitted_erf(x * M_SQRT1_2_F);
#else
  const float a = fabs(x);
  const float tail = power_of_two(((((-5.0287083e-4f * a + 7.30068e-3f) * a - 0.052388065f) * a - 0.4593682f) * a - 1.1510701f) * a - 1);
  return x < 0 ? tail : 1 - tail;
#endif
}

// NVIDIA's 16-bit instructions do not wrap when their result is widened again.
INLINE uint in_32_bits(uint x) {
#if IS_NVIDIA
  asm volatile("" : "+r"(x));
#endif
  return x;
}

#if !defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)
INLINE long integer_power(long base, long exponent) {
  if (exponent < 0) return base == 1 ? 1 : base == -1 ? 1 - 2 * (exponent & 1) : 0;
  ulong result = 1;
  for (ulong square = base; exponent > 0; exponent >>= 1, square *= square) {
    if (exponent & 1) result *= square;
  }
  return result;
}
#endif

INLINE float from_bfloat(ushort bits) { return as_float((uint)bits << 16); }
INLINE ushort to_bfloat(float x) {
  return x != x ? 0x7FC0 : (as_uint(x) + 0x7FFF + (as_uint(x) >> 16 & 1)) >> 16;
}

// Halves travel in pairs, as the bits of a uint. Narrowing keeps finite floats finite.
#if HAS_PTX
INLINE float max_float(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
INLINE float min_float(float a, float b) {
  float result;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
INLINE float low_half(uint pair) {
  float x;
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low; }" : "=f"(x) : "r"(pair));
  return x;
}
INLINE float high_half(uint pair) {
  float x;
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, high; }" : "=f"(x) : "r"(pair));
  return x;
}
INLINE uint halves(float low, float high) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
INLINE uint narrow_halves(float low, float high) {
  uint pair;
  // Rounding towards zero keeps just the true infinities. Times 2^-24, it changes nothing else.
  asm("{ .reg .b32 near, cut;"
      "cvt.rn.satfinite.f16x2.f32 near, %1, %2; cvt.rz.f16x2.f32 cut, %1, %2;"
      "fma.rn.f16x2 %0, cut, %3, near; }"
      : "=r"(pair)
      : "f"(high), "f"(low), "r"(0x00010001));
  return pair;
}
INLINE float round_to_tf32(float x) {
  uint bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return as_float(bits);
}
#else
INLINE float max_float(float a, float b) { return NAN_MAX(a, b); }
INLINE float min_float(float a, float b) { return NAN_MIN(a, b); }
INLINE float low_half(uint pair) {
  const ushort bits = pair;
  return vload_half(0, (const half*)&bits);
}
INLINE float high_half(uint pair) { return low_half(pair >> 16); }
INLINE uint half_bits(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
INLINE uint halves(float low, float high) { return half_bits(low) | half_bits(high) << 16; }
INLINE float saturate_half(float x) {
  return fabs(x) > 65504.0f && fabs(x) < INFINITY ? copysign(65504.0f, x) : x;
}
INLINE uint narrow_halves(float low, float high) {
  return halves(saturate_half(low), saturate_half(high));
}
INLINE float round_to_tf32(float x) {
  return isfinite(x) ? as_float((as_uint(x) + 0x1000) & 0xFFFFE000) : x;
}
#endif

INLINE float round_to_half(float x) { return low_half(halves(x, 0)); }
