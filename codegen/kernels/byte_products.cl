// The ADD_PRODUCT of a GEMM whose operands are words: the dot product of their bytes, of which b's
// are signed.
#define ADD_SIGNED_DOTS(sums, a, b, lanes) sums = PASTE(add_dots, lanes)(sums, a, true, b)
#define ADD_UNSIGNED_DOTS(sums, a, b, lanes) sums = PASTE(add_dots, lanes)(sums, a, false, b)

INLINE uint add_dot(uint sum, uint a, bool is_signed, uint b) {
#if HAS_PTX
  if (is_signed) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  } else {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  }
  return sum;
#elif defined(cl_khr_integer_dot_product) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
  return sum + (is_signed ? dot_4x8packed_ss_int(a, b) : dot_4x8packed_us_int(a, b));
#else
  UNROLL for (int byte = 0; byte < 32; byte += 8) {
    sum += (is_signed ? (int)(char)(a >> byte) : (int)(uchar)(a >> byte)) * (char)(b >> byte);
  }
  return sum;
#endif
}

INLINE uint4 add_dots4(uint4 sums, uint a, bool is_signed, uint4 b) {
  return (uint4)(add_dot(sums.x, a, is_signed, b.x), add_dot(sums.y, a, is_signed, b.y),
                 add_dot(sums.z, a, is_signed, b.z), add_dot(sums.w, a, is_signed, b.w));
}

INLINE uint8 add_dots8(uint8 sums, uint a, bool is_signed, uint8 b) {
#if defined(__AVX2__) && defined(POCL_DEVICE_ADDRESS_BITS)
  // The even bytes, then the odd ones, as pairs of shorts.
  typedef short Shorts __attribute__((vector_size(32)));
  const short16 x = as_short16((uint8)(a));
  const short16 y = as_short16(b);
  const short16 even = is_signed ? x << 8 >> 8 : x & (short)0xFF;
  const short16 odd = is_signed ? x >> 8 : as_short16(as_ushort16(x) >> 8);
  return sums + __builtin_astype(__builtin_ia32_pmaddwd256(__builtin_astype(even, Shorts), __builtin_astype(y << 8 >> 8, Shorts)), uint8) +
         __builtin_astype(__builtin_ia32_pmaddwd256(__builtin_astype(odd, Shorts), __builtin_astype(y >> 8, Shorts)), uint8);
#else
  return (uint8)(add_dots4(sums.lo, a, is_signed, b.lo), add_dots4(sums.hi, a, is_signed, b.hi));
#endif
}

INLINE uint16 add_dots16(uint16 sums, uint a, bool is_signed, uint16 b) {
  return (uint16)(add_dots8(sums.lo, a, is_signed, b.lo), add_dots8(sums.hi, a, is_signed, b.hi));
}
