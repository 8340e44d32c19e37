foldc_library(foldc_passes foldc_compiler foldc_folding_kernels)
# GCC takes the unused storage of an empty InlinedVector for a mistake.
target_compile_options(foldc_passes PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
