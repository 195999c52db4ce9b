#pragma once

// Highway compiles each kernel for AVX-512 with and without VNNI, AVX2, NEON and the machine's
// baseline, and picks one at run time. The kernels keep arrays of vectors, which SVE and RVV do not
// allow; the other targets here would add compile time and no speed.
#define HWY_DISABLED_TARGETS                                                                     \
  (HWY_ALL_SVE | HWY_RVV | HWY_NEON_BF16 | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2)
