# The tests' data comes with ONNX's Python package.
find_package(Python3 REQUIRED)
set(data ${Python3_SITELIB}/onnx/backend/test/data/node)

add_executable(node_tests cases.cc main.cc modes.cc)
target_compile_definitions(node_tests PRIVATE FOLDC_NODE_TESTS="${data}")
target_link_libraries(node_tests PRIVATE foldc_driver)
add_dependencies(unit_tests node_tests)

add_test(NAME node_table COMMAND node_tests check-table ${PROJECT_SOURCE_DIR}/docs/node-tests.md)
add_test(NAME node_opencl_sample COMMAND node_tests opencl --sample=60)
add_test(NAME node_opencl_all COMMAND node_tests opencl CONFIGURATIONS Slow)
