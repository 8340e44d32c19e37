cmake_minimum_required(VERSION 3.28)
project(foldc VERSION 0.1.0 LANGUAGES CXX)

option(FOLDC_BUILD_TESTS "Build the unit tests" ON)
option(FOLDC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_program(FOLDC_PYTHON python3 REQUIRED)

include(cmake/targets.cmake)

foreach(folder proto compiler folding_kernels passes runtime codegen driver providers/onnxruntime bench)
  add_subdirectory(${folder})
endforeach()

include(cmake/install.cmake)

if(FOLDC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
