// A kernel's image number n is used through IMAGEn. That is AS_IMAGE, unless the runtime finds that
// the device cannot have it: then it is AS_BUFFER, and a buffer holds the texels row by row.
#define AS_IMAGE(use) use##_IMAGE
#define AS_BUFFER(use) use##_BUFFER

#ifndef HAS_NO_IMAGES
constant sampler_t kTexels = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
#endif
#define READ_ONLY_IMAGE read_only image2d_t
#define WRITE_ONLY_IMAGE write_only image2d_t
#define READ_IMAGE(image, width, height, is_half, x, y) read_imagef(image, kTexels, (int2)(x, y))
#define WRITE_IMAGE(image, width, height, is_half, x, y, texel) write_imagef(image, (int2)(x, y), texel)

#define READ_ONLY_BUFFER global const float4*
#define WRITE_ONLY_BUFFER global float4*
INLINE float4 READ_BUFFER(global const float4* texels, uint width, uint height, int is_half, uint x, uint y) {
  const int inside = -((x < width) & (y < height));  // Branches would slow compilers down.
  const uint at = (y * width + x) & inside;
  return as_float4(as_int4(is_half ? vload_half4(at, (global const half*)texels) : texels[at]) & inside);
}
INLINE void WRITE_BUFFER(global float4* texels, uint width, uint height, int is_half, uint x, uint y, float4 texel) {
  if (is_half) {
    vstore_half4_rte(texel, y * width + x, (global half*)texels);
  } else {
    texels[y * width + x] = texel;
  }
}

// write_imagef may round towards zero, so it gets floats that are halves already.
INLINE float4 texel_of(uint first, uint second) {
  return (float4)(low_half(first), high_half(first), low_half(second), high_half(second));
}
INLINE float4 half_texel(float4 v) { return texel_of(halves(v.x, v.y), halves(v.z, v.w)); }
INLINE float4 narrow_texel(float4 v) {
  return texel_of(narrow_halves(v.x, v.y), narrow_halves(v.z, v.w));
}

INLINE float channel_of(float4 texel, int channel) {
  // By bits: Oclgrind gets the optimised form of a chain of comparisons wrong.
  return channel & 2 ? (channel & 1 ? texel.w : texel.z) : channel & 1 ? texel.y : texel.x;
}
