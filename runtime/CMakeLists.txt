# C++17, since emitted runners hold the same source. OpenCL is not linked: see loader.cc.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(foldc_runtime STATIC ${sources})
set_target_properties(foldc_runtime PROPERTIES CXX_STANDARD 17)
target_compile_options(foldc_runtime PRIVATE -Wpedantic)
target_include_directories(foldc_runtime SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(foldc_runtime PUBLIC foldc_options ${CMAKE_DL_LIBS})
