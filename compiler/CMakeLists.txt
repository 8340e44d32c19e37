foldc_library(foldc_compiler)
target_link_libraries(foldc_compiler PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

include(schema_list.cmake)
write_schema_list(schema_list.inc)

# GCC takes the unused storage of an empty InlinedVector for a mistake.
target_compile_options(foldc_compiler PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
