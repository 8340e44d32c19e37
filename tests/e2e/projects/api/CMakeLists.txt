cmake_minimum_required(VERSION 3.20)
project(api LANGUAGES CXX)

find_package(foldc REQUIRED)
add_executable(api main.cc)
target_compile_options(api PRIVATE -Wall -Wextra -Werror)
target_link_libraries(api PRIVATE foldc::foldc)
