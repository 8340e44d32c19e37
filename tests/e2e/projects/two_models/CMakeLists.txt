cmake_minimum_required(VERSION 3.20)
project(two_models LANGUAGES CXX)

find_package(foldc 0.1 REQUIRED)
foldc_add_model(scale MODEL scale.onnx INPUT_SHAPES x:1,2 x:2,2 TARGETS cpu)
foldc_add_model(shift-model MODEL shift.onnx NAME shift INPUT_SHAPES 1,2 WEIGHTS file)

add_executable(both main.cc)
target_link_libraries(both PRIVATE scale shift-model)
target_compile_definitions(both PRIVATE
  "SHIFT_WEIGHTS=\"$<TARGET_PROPERTY:shift-model,FOLDC_WEIGHTS_FILE>\"")
