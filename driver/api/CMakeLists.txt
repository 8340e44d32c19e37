# libfoldc.so, which exports foldc/foldc.h and nothing else.
add_library(foldc_api SHARED foldc.cc)
target_link_libraries(foldc_api PRIVATE foldc_driver)
target_precompile_headers(foldc_api REUSE_FROM foldc_pch)
set_source_files_properties(foldc.cc PROPERTIES
  COMPILE_DEFINITIONS FOLDC_VERSION="${PROJECT_VERSION}")
target_link_options(foldc_api PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Raise SOVERSION when a struct of foldc.h changes, so that linked programs keep their own library.
set_target_properties(foldc_api PROPERTIES OUTPUT_NAME foldc SOVERSION 1)
