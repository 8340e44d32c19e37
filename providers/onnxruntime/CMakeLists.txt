# A plugin needs ONNX Runtime's headers, and none of its libraries.
find_path(FOLDC_ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(foldc_onnxruntime MODULE
  ${sources} ${PROJECT_SOURCE_DIR}/compiler/onnx/wire_writer.cc)
target_include_directories(foldc_onnxruntime SYSTEM PRIVATE ${FOLDC_ONNXRUNTIME_HEADERS})
target_compile_definitions(foldc_onnxruntime PRIVATE
  ORT_API_MANUAL_INIT FOLDC_VERSION="${PROJECT_VERSION}")
target_compile_options(foldc_onnxruntime PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(foldc_onnxruntime PRIVATE foldc_models)
foldc_make_guest_library(foldc_onnxruntime exports.map)
