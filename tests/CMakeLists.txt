find_package(GTest CONFIG REQUIRED)

# Tests are compiled far more often than they are slow.
add_compile_options(-O0)
foldc_precompile(foldc_test_pch ${CMAKE_CURRENT_SOURCE_DIR}/precompiled.h)
target_link_libraries(foldc_test_pch PRIVATE GTest::gmock)

# One program for each source folder: build/bin/FOLDER_test.
file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(foldc_test_support STATIC ${support})
target_link_libraries(foldc_test_support PUBLIC foldc_passes GTest::gmock)
target_precompile_headers(foldc_test_support REUSE_FROM foldc_test_pch)

add_custom_target(unit_tests)
foreach(folder compiler folding_kernels passes runtime codegen driver)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE foldc_test_support foldc_${folder} GTest::gmock_main)
    target_precompile_headers(${folder}_test REUSE_FROM foldc_test_pch)
    add_dependencies(unit_tests ${folder}_test)
    add_test(NAME ${folder} COMMAND ${folder}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  endif()
endforeach()

add_executable(differential_driver differential/driver.cc)
target_link_libraries(differential_driver PRIVATE foldc_driver)
add_subdirectory(node)
