# Opening and calling models, for the C API and for ONNX Runtime's provider.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/c_api\\.cc$")
add_library(foldc_models STATIC ${sources})
target_link_libraries(foldc_models PUBLIC foldc_runtime)

add_library(foldc_runtime_library SHARED c_api.cc)
target_link_libraries(foldc_runtime_library PRIVATE foldc_models)
set_target_properties(foldc_runtime_library PROPERTIES OUTPUT_NAME foldc_runtime SOVERSION 1)
foldc_make_guest_library(foldc_runtime_library exports.map)
