# Every .proto file here becomes "proto/NAME.pb.h".
file(GLOB messages CONFIGURE_DEPENDS *.proto)
add_library(foldc_proto STATIC)
protobuf_generate(TARGET foldc_proto PROTOS ${messages}
  IMPORT_DIRS ${PROJECT_SOURCE_DIR} PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
target_link_libraries(foldc_proto PUBLIC foldc_options protobuf::libprotobuf)
