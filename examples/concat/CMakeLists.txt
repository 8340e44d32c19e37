cmake_minimum_required(VERSION 3.20)
project(concat_example LANGUAGES CXX)

find_package(foldc REQUIRED)
foldc_add_model(tokens MODEL tokens.onnxtxt)

add_executable(print_tokens main.cc)
target_link_libraries(print_tokens PRIVATE tokens)
