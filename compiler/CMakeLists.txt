foldc_library(foldc_compiler)
target_link_libraries(foldc_compiler PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
