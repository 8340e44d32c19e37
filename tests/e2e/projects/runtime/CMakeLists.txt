cmake_minimum_required(VERSION 3.20)
project(uses_runtime LANGUAGES C)

find_package(foldc REQUIRED)
add_executable(app main.c)
target_compile_options(app PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(app PRIVATE foldc::runtime)
