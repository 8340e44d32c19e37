# find_package(foldc) gives:
#   foldc_add_model  a function that turns a model into a library
#   foldc::program   the foldc program
#   foldc::runtime   the library that runs .foldc files; not when cross-compiling
#   foldc::foldc     the compiler as a library; not when cross-compiling, nor from the wheel
get_filename_component(_foldc_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET foldc::program)
  add_executable(foldc::program IMPORTED)
  set_target_properties(foldc::program PROPERTIES IMPORTED_LOCATION "${_foldc_prefix}/bin/foldc")
endif()

if(NOT TARGET foldc::runtime AND NOT CMAKE_CROSSCOMPILING)
  add_library(foldc::runtime SHARED IMPORTED)
  set_target_properties(foldc::runtime PROPERTIES
    IMPORTED_LOCATION "${_foldc_prefix}/lib/libfoldc_runtime.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_foldc_prefix}/include")
endif()

if(NOT TARGET foldc::foldc AND NOT CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_LOADED
    AND EXISTS "${_foldc_prefix}/lib/libfoldc.so")
  add_library(foldc::foldc SHARED IMPORTED)
  set_target_properties(foldc::foldc PROPERTIES
    IMPORTED_LOCATION "${_foldc_prefix}/lib/libfoldc.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_foldc_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)

  # A compiler older than foldc's own needs the newer C++ runtime that foldc carries.
  include(CheckCXXSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES foldc::foldc)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#include <foldc/foldc.h>
    int main() { return foldc::Version().empty(); }" FOLDC_SYSTEM_CXX_RUNTIME_SUFFICES)
  cmake_pop_check_state()
  if(NOT FOLDC_SYSTEM_CXX_RUNTIME_SUFFICES)
    target_link_libraries(foldc::foldc INTERFACE
      "${_foldc_prefix}/lib/foldc/libstdc++.so.6" "${_foldc_prefix}/lib/foldc/libgcc_s.so.1")
  endif()
endif()
unset(_foldc_prefix)

include("${CMAKE_CURRENT_LIST_DIR}/foldcAddModel.cmake")
