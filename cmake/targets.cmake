# What every foldc target shares: warnings, Abseil, and one precompiled header.
add_library(foldc_options INTERFACE)
target_include_directories(foldc_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_compile_definitions(foldc_options INTERFACE CL_TARGET_OPENCL_VERSION=120)
# Designated initializers leave members out on purpose. Without contraction, folded values are
# the same on every processor.
target_compile_options(foldc_options INTERFACE
  -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -ffp-contract=off)
# The same objects make the program and the shared library.
target_compile_options(foldc_options INTERFACE -fPIC -fno-semantic-interposition)
target_link_options(foldc_options INTERFACE -Wl,--as-needed)
target_link_libraries(foldc_options INTERFACE
  absl::status absl::statusor absl::strings absl::str_format absl::flat_hash_map
  absl::flat_hash_set absl::inlined_vector absl::span Threads::Threads)

if(FOLDC_SANITIZE)
  # Abseil's hash tables must keep the layout of the unsanitized library, and do not compile with
  # the checks for null. GCC's flow warnings are unreliable on instrumented code.
  target_compile_definitions(foldc_options INTERFACE NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS)
  target_compile_options(foldc_options INTERFACE -g1 -fsanitize=address,undefined
    -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute -fno-sanitize-recover=all
    -Wno-error)
  target_link_options(foldc_options INTERFACE -fsanitize=address,undefined)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
endif()

# A target that only holds a precompiled header for others to reuse.
function(foldc_precompile name header)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PRIVATE foldc_options)
  target_precompile_headers(${name} PRIVATE ${header})
endfunction()
foldc_precompile(foldc_pch ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)

# A static library of every source at and below the current folder, but those named main.cc.
function(foldc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC foldc_options ${ARGN})
  target_precompile_headers(${name} REUSE_FROM foldc_pch)
endfunction()

# Adds to `target` the function `std::string_view foldc::<function>(std::string_view path)`, which
# returns the text of one of the files, by its path from the project's root, or "". A file
# from outside the sources goes by its name alone.
function(foldc_embed_text target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFUNCTION=${function}
      -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${PROJECT_SOURCE_DIR}/cmake/embed_text.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/embed_text.cmake VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# A shared library that lives in others' processes, beside whatever C++ runtime they have. It holds
# its own, and shows only the symbols in the file `exports`. It lies in lib/, as when installed.
function(foldc_make_guest_library target exports)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()
