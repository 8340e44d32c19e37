cmake_minimum_required(VERSION 3.20)
project(generate LANGUAGES CXX)

find_package(foldc REQUIRED)
add_executable(generate main.cc)
target_compile_features(generate PRIVATE cxx_std_17)
target_link_libraries(generate PRIVATE foldc::runtime)
