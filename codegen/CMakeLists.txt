foldc_library(foldc_codegen foldc_passes foldc_runtime)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
foldc_embed_text(foldc_codegen KernelText ${kernels})
