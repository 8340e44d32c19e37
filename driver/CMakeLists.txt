foldc_library(foldc_driver foldc_compiler)
foreach(stage foldc_folding_kernels foldc_passes foldc_runtime foldc_codegen foldc_proto)
  if(TARGET ${stage})
    target_link_libraries(foldc_driver PUBLIC ${stage})
  endif()
endforeach()
target_link_libraries(foldc_driver PRIVATE CLI11::CLI11)
foldc_embed_text(foldc_driver DriverText ${CMAKE_CURRENT_SOURCE_DIR}/device/ceilings.cl)
# Parsing a command line takes no time; optimising the parser does.
set_source_files_properties(cli/command_line.cc PROPERTIES
  COMPILE_DEFINITIONS FOLDC_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(foldc cli/main.cc)
target_link_libraries(foldc PRIVATE foldc_driver)
target_precompile_headers(foldc REUSE_FROM foldc_pch)

if(TARGET foldc_codegen AND TARGET foldc_folding_kernels AND EXISTS ${PROJECT_SOURCE_DIR}/passes/optimize.cc)
  set_source_files_properties(cli/commands.cc PROPERTIES COMPILE_DEFINITIONS FOLDC_HAS_CODEGEN)
else()
  file(GLOB waiting device/*.cc cli/device_flags.cc cli/run_command.cc cli/compile_command.cc
    cli/verify_command.cc cli/bench_command.cc cli/tune_command.cc)
  set_source_files_properties(${waiting} PROPERTIES HEADER_FILE_ONLY ON)
endif()
