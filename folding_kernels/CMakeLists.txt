foldc_library(foldc_folding_kernels foldc_compiler)
target_link_libraries(foldc_folding_kernels PRIVATE Eigen3::Eigen)
# Worth the longer build for the loops that whole networks spend their time in.
set_source_files_properties(ops/conv.cc support/im2col.cc ops/elementwise.cc PROPERTIES
  COMPILE_OPTIONS -fvect-cost-model=dynamic)
# GCC takes the unused part of a copied InlinedVector for a value that is read.
target_compile_options(foldc_folding_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_source_files_properties(ops/sequences.cc ops/shapes.cc PROPERTIES COMPILE_OPTIONS -Wno-uninitialized)
