# A project of its own, which run.py builds: libFuzzer needs Clang, and only the parsers.
cmake_minimum_required(VERSION 3.28)
project(foldc_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
cmake_path(NORMAL_PATH root)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)

include(${root}/compiler/schema_list.cmake)
write_schema_list(${PROJECT_BINARY_DIR}/compiler/schema_list.inc)

file(GLOB sources CONFIGURE_DEPENDS ${root}/compiler/*/*.cc ${root}/runtime/plan/*.cc)
list(FILTER sources EXCLUDE REGEX "/compiler/(ops|rewrite)/")
foreach(name compiler/ops/movement compiler/ops/operands compiler/ops/pad compiler/ops/window
    driver/device/tuning_file driver/common/json driver/common/model_request
    driver/common/tensor_file runtime/arrays/array)
  list(APPEND sources ${root}/${name}.cc)
endforeach()

add_executable(fuzz targets.cc ${sources})
protobuf_generate(TARGET fuzz PROTOS ${root}/proto/tuning.proto IMPORT_DIRS ${root}
  PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
target_include_directories(fuzz PRIVATE ${root} ${PROJECT_BINARY_DIR})
target_precompile_headers(fuzz PRIVATE ${root}/cmake/precompiled.h)
# Abseil's and protobuf's containers must keep the layout of the unsanitized libraries.
target_compile_definitions(fuzz PRIVATE NDEBUG NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS
  CL_TARGET_OPENCL_VERSION=120)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE -O0 -gline-tables-only -ffunction-sections
  -fpch-instantiate-templates ${sanitizers})
target_link_options(fuzz PRIVATE -Wl,--gc-sections ${sanitizers})
target_link_libraries(fuzz PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::statusor)
