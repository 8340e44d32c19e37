// NVIDIA's warp-wide matrix instructions. Without PTX, slow stand-ins with the same effect let the
// kernels be tested on any device. A task has `id`, THREADS, HALVES and BYTES, begins with
// DECLARE_TILES, and reaches every use of these with its whole work-group.

// Where a chunk of 16 bytes lies in a tile with `chunks` to a row: swizzled, so that the eight rows
// of a matrix are in different banks.
#define SLOT(row, chunk, chunks) \
  ((row) * (chunks) + ((chunk) ^ ((chunks) == 4 ? (row) >> 1 & 3 : (row) & 7)))

#define CHUNK_OF(x)                                                                              \
  (BYTES  ? as_uint4((float4)(LIST_4(x))) :                                                          \
   HALVES ? (uint4)(narrow_halves(x[0], x[1]), narrow_halves(x[2], x[3]), narrow_halves(x[4], x[5]), \
                    narrow_halves(x[6], x[7]))                                                   \
          : as_uint4((float4)(round_to_tf32(x[0]), round_to_tf32(x[1]), round_to_tf32(x[2]),     \
                              round_to_tf32(x[3]))))

// Starts bringing a chunk of an operand to `slot`: by an asynchronous copy, or into `held`, from
// where STASH_CHUNK takes it once other work has hidden the wait. Rows from `rows` on are of no
// meaning. They are not copied: many copies of one address would queue at its cache line.
#define FETCH_CHUNK(operand, slot, held, batch, row, rows, step, chunk)              \
  {                                                                                  \
    int place[3];                                                                    \
    NAME(operand)(ARGS, batch, min((int)(row), rows - 1), step, chunk, place, held); \
    if (operand##_COPIED && place[2] != 0) {                                         \
      tiles[slot] = (uint4)(place[2]);                                               \
    } else if (operand##_COPIED) {                                                   \
      COPY_CHUNK(slot, operand##_MEMORY + place[0], place[1] & (int)(row) < rows);   \
    }                                                                                \
  }
#define STASH_CHUNK(operand, slot, held) \
  if (!operand##_COPIED) tiles[slot] = CHUNK_OF(held)

#if HAS_PTX

#define WARP_UNROLL UNROLL
#define DECLARE_TILES           \
  local uint4* tiles = scratch; \
  const uint tiles_address = (uint)(size_t)tiles
#define COPY_CHUNK(slot, source, exists)                                                      \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(tiles_address + (slot) * 16), \
               "l"(source), "r"((exists) ? 16 : 0))
#define END_COPIES() asm volatile("cp.async.commit_group;")
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#define LOAD_FRAGMENTS(mode, to, slot)                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" mode ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                   \
               : "r"(tiles_address + (slot) * 16))
#define LOAD_MATRICES(to, slot) LOAD_FRAGMENTS("", to, slot)
#define LOAD_TRANSPOSED(to, slot) LOAD_FRAGMENTS(".trans", to, slot)
#define MMA_OF(shape, type, sums, a, b0, b1)                                                  \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                                \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                  \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                            \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#define MMA(sums, a, b0, b1)                      \
  if (HALVES) {                                   \
    MMA_OF("m16n8k16", "f16", sums, a, b0, b1);   \
  } else {                                        \
    MMA_OF("m16n8k8", "tf32", sums, a, b0, b1);   \
  }
#define MMA_OF_BYTES(type, sums, a, b0, b1)                                   \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." type                           \
      ".s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])            \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#define BYTE_MMA(sums, a, b0, b1)          \
  if (SIGNED_BYTES) {                      \
    MMA_OF_BYTES("s8", sums, a, b0, b1);   \
  } else {                                 \
    MMA_OF_BYTES("u8", sums, a, b0, b1);   \
  }
#define SWAP_LANES(to, x, mask) \
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(to) : "f"(x), "n"(mask))
// (code - offset) * scale for the two codes in a byte of `word`. The others are pairs of halves.
// Under the exponent of 1024 the low code counts in ones, and the high one in sixteens.
INLINE uint weights_of_byte(uint word, uint byte, uint offset, uint scale) {
  uint pair;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(pair) : "r"(word), "r"(byte * 0x1111));
  pair = pair & 0x00F0000F | 0x64006400;
  asm("fma.rn.f16x2 %0, %0, %1, %2; sub.rn.f16x2 %0, %0, %3; mul.rn.f16x2 %0, %0, %4;"
      : "+r"(pair)
      : "r"(0x2C003C00), "r"(0xD400E400), "r"(offset), "r"(scale));
  return pair;
}
#define IF_FIRST(instruction) "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p " instruction "; }"
#define STORE_8_IF(condition, target, value)                                         \
  {                                                                                  \
    const uint2 words = as_uint2(value);                                             \
    asm volatile(IF_FIRST("st.global.v2.b32 [%1], {%2, %3}")::"r"((int)(condition)), \
                 "l"(&(target)), "r"(words.x), "r"(words.y));                        \
  }
#define STORE_16_IF(condition, target, value)                                                \
  {                                                                                          \
    const uint4 words = as_uint4(value);                                                     \
    asm volatile(IF_FIRST("st.global.v4.b32 [%1], {%2, %3, %4, %5}")::"r"((int)(condition)), \
                 "l"(&(target)), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w));    \
  }

#else

#define WARP_UNROLL ROLLED
#define DECLARE_TILES                                    \
  local uint(*exchange)[6] = (local uint(*)[6])scratch; \
  local uint4* tiles = (local uint4*)(exchange + get_local_size(0))
#define COPY_CHUNK(slot, source, exists) \
  tiles[slot] = (exists) ? *(global const uint4*)(source) : (uint4)0
#define END_COPIES()
#define AWAIT_COPIES(pending)
#define LOAD_MATRICES(to, slot) load_matrices(tiles, exchange, to, slot, false)
#define LOAD_TRANSPOSED(to, slot) load_matrices(tiles, exchange, to, slot, true)
#define MMA(sums, a, b0, b1) multiply_matrices(exchange, HALVES, sums, 0, a, b0, b1);
#define BYTE_MMA(sums, a, b0, b1) multiply_matrices(exchange, SIGNED_BYTES, 0, sums, a, b0, b1);
#define SWAP_LANES(to, x, mask) to = swap_lanes(exchange, x, mask)
#define STORE_8_IF(condition, target, value) \
  if (condition) target = value
#define STORE_16_IF STORE_8_IF

INLINE uint weights_of_byte(uint word, uint byte, uint offset, uint scale) {
  const float2 codes = (float2)(word >> 8 * byte & 15, word >> (8 * byte + 4) & 15);
  const float2 weights = (codes - low_half(offset)) * low_half(scale);
  return halves(weights.x, weights.y);
}

// Lanes 8i to 8i + 7 name the rows of matrix i; each lane gets two neighbouring halves of each.
INLINE void load_matrices(local const uint4* tiles, local uint (*exchange)[6], uint* to, uint slot,
                          bool transposed) {
  const uint lane = get_local_id(0) % 32;
  local uint(*warp)[6] = exchange + get_local_id(0) - lane;
  warp[lane][0] = slot;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 4; ++i) {
    to[i] = 0;
    for (int h = 0; h < 2; ++h) {
      const uint row = transposed ? lane % 4 * 2 + h : lane / 4;
      const uint column = transposed ? lane / 4 : lane % 4 * 2 + h;
      const uint pair = ((local const uint*)(tiles + warp[i * 8 + row][0]))[column / 2];
      to[i] |= (pair >> (column % 2 * 16) & 0xFFFF) << (h * 16);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// `is_special` means halves for `sums`, and a signed left operand for `dots`.
INLINE void multiply_matrices(local uint (*exchange)[6], bool is_special, float* sums, uint* dots,
                              const uint* a, uint b0, uint b1) {
  const uint lane = get_local_id(0) % 32;
  local uint(*warp)[6] = exchange + get_local_id(0) - lane;
  for (int i = 0; i < 4; ++i) warp[lane][i] = a[i];
  warp[lane][4] = b0;
  warp[lane][5] = b1;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 4; ++i) {
    for (int k = 0; k < 8; ++k) {
      const uint x = warp[lane / 4 * 4 + k % 4][k / 4 * 2 + i / 2];
      const uint y = warp[(lane % 4 * 2 + i % 2) * 4 + k % 4][4 + k / 4];
      if (dots != 0) {
        dots[i] = add_dot(dots[i], x, is_special, y);
      } else {
        sums[i] += is_special ? low_half(x) * low_half(y) + high_half(x) * high_half(y)
                              : as_float(x & 0xFFFFE000) * as_float(y & 0xFFFFE000);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE float swap_lanes(local uint (*exchange)[6], float x, uint mask) {
  exchange[get_local_id(0)][0] = as_uint(x);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float other = as_float(exchange[get_local_id(0) ^ mask][0]);
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}

#endif

// From a word of eight codes, their offset and their scale.
INLINE uint4 chunk_of_codes(const float* held) {
  const uint word = as_uint(held[0]);
  const uint offset = halves(held[1], held[1]);
  const uint scale = halves(held[2], held[2]);
  return (uint4)(weights_of_byte(word, 0, offset, scale), weights_of_byte(word, 1, offset, scale),
                 weights_of_byte(word, 2, offset, scale), weights_of_byte(word, 3, offset, scale));
}
