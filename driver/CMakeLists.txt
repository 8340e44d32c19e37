foldc_library(foldc_driver
  foldc_compiler foldc_folding_kernels foldc_passes foldc_runtime foldc_codegen foldc_proto)
target_link_libraries(foldc_driver PRIVATE CLI11::CLI11)
foldc_embed_text(foldc_driver DriverText ${CMAKE_CURRENT_SOURCE_DIR}/device/ceilings.cl)
# Parsing a command line takes no time; optimising the parser does. Not -O0, though: the linker
# would give the whole program this source's copies of std::string's functions.
set_source_files_properties(cli/command_line.cc PROPERTIES
  COMPILE_DEFINITIONS FOLDC_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

add_executable(foldc cli/main.cc)
target_link_libraries(foldc PRIVATE foldc_driver)
target_precompile_headers(foldc REUSE_FROM foldc_pch)
include(report/page.cmake)

set_source_files_properties(api/foldc.cc PROPERTIES HEADER_FILE_ONLY ON)
add_subdirectory(api)
