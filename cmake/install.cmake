# The installed tree is relocatable. Bundled libraries lie in lib/foldc, where they hide none of
# the system's. The OpenCL loader is never bundled: only the system's knows the system's drivers.

# The compiler adds the environment to every search path, so the path is set anew.
function(foldc_install_relocatable target folder search_path component)
  # Else CMake pads the built file's path with empty entries, which mean the current folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH ${search_path} BUILD_WITH_INSTALL_RPATH ON)
  # A wheel cannot hold the link that -l looks for.
  install(TARGETS ${target} RUNTIME DESTINATION ${folder} COMPONENT ${component}
    LIBRARY DESTINATION ${folder} COMPONENT ${component} NAMELINK_COMPONENT development)
  install(CODE "file(RPATH_SET NEW_RPATH [[${search_path}]] FILE
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>\")"
    COMPONENT ${component})
endfunction()

foldc_install_relocatable(foldc bin $ORIGIN/../lib/foldc program)
install(FILES LICENSE DESTINATION share/doc/foldc COMPONENT program)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${FOLDC_PYTHON}]]
  [[${PROJECT_SOURCE_DIR}/tools/bundle.py]] [[$<TARGET_FILE:foldc>]]
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")" COMPONENT program)

# What runs models belongs to the wheel too, and so does what finds it from CMake.
foldc_install_relocatable(foldc_onnxruntime lib $ORIGIN program)
foldc_install_relocatable(foldc_runtime_library lib $ORIGIN program)
install(DIRECTORY runtime/library/foldc DESTINATION include COMPONENT program)

foldc_install_relocatable(foldc_api lib $ORIGIN/foldc development)
install(DIRECTORY driver/api/foldc DESTINATION include COMPONENT development)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(foldcConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/package/foldcConfig.cmake cmake/package/foldcAddModel.cmake
  ${PROJECT_BINARY_DIR}/foldcConfigVersion.cmake
  DESTINATION lib/cmake/foldc COMPONENT program)

install(FILES README.md DESTINATION share/doc/foldc COMPONENT documents)
install(DIRECTORY docs examples DESTINATION share/doc/foldc COMPONENT documents)
