# C++17, since emitted runners hold the same source. OpenCL is not linked: see opencl/loader.h.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/runtime/library/[^/]*$")
add_library(foldc_runtime STATIC ${sources})
set_target_properties(foldc_runtime PROPERTIES CXX_STANDARD 17)
target_compile_options(foldc_runtime PRIVATE -Wpedantic)
target_include_directories(foldc_runtime SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(foldc_runtime PUBLIC foldc_options ${CMAKE_DL_LIBS})

# What runners are made of, and the headers that `compile --build` brings along.
file(GLOB_RECURSE texts CONFIGURE_DEPENDS *.h *.cc *.in)
list(FILTER texts EXCLUDE REGEX "/runtime/library/(foldc/)?[^/]*$")
foldc_embed_text(foldc_runtime RuntimeText ${texts})
set(headers CL/cl.h CL/cl_platform.h CL/cl_version.h)
list(TRANSFORM headers PREPEND ${OpenCL_INCLUDE_DIR}/)
set(script ${PROJECT_SOURCE_DIR}/cmake/embed_text.cmake)
add_custom_command(OUTPUT OpenClHeaderText.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${OpenCL_INCLUDE_DIR} -DFUNCTION=OpenClHeaderText
    -DOUTPUT=OpenClHeaderText.cc "-DFILES=${headers}" -P ${script}
  DEPENDS ${headers} ${script} VERBATIM)
target_sources(foldc_runtime PRIVATE OpenClHeaderText.cc)

add_subdirectory(library)
