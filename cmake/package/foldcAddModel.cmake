# foldc_add_model(<target> MODEL <file> [NAME <name>] [INPUT_SHAPES <name:1,3,224,224>...]
#                 [INPUT_VALUES <name=value>...] [PRECISION fp32|tf32|fp16] [STORAGE buffer|image]
#                 [TARGETS <target>...] [TUNING <file>] [WEIGHTS embed|file]
#                 [DIMS <name=N|name=MIN:TYPICAL:MAX>...] [STATE <input=output>|auto...]
#                 [LOAD_OPENCL] [OPTIONS <flag>...])
#
# Makes the static library <target> of a model's runner. Those who link it include "<name>.h".
# See docs/install.md.
cmake_policy(VERSION 3.20)

function(foldc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LOAD_OPENCL" "MODEL;NAME;PRECISION;STORAGE;TUNING;WEIGHTS"
    "INPUT_SHAPES;INPUT_VALUES;TARGETS;DIMS;STATE;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "foldc_add_model(${target}): unknown arguments ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "foldc_add_model(${target}) needs MODEL <file>")
  endif()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  if(NOT arg_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "foldc_add_model(${target}): give a NAME of letters, digits and _")
  endif()
  if(NOT DEFINED arg_WEIGHTS)
    set(arg_WEIGHTS embed)
  endif()
  if(NOT arg_WEIGHTS MATCHES "^(embed|file)$")
    message(FATAL_ERROR "foldc_add_model(${target}): WEIGHTS is embed or file")
  endif()

  if(MSVC AND arg_WEIGHTS STREQUAL "embed")
    set(arg_WEIGHTS source)  # It cannot include a binary file.
  endif()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(inputs "${model}")
  if(DEFINED arg_TUNING)
    get_filename_component(arg_TUNING "${arg_TUNING}" ABSOLUTE)
    list(APPEND inputs "${arg_TUNING}")
  endif()
  set(keywords NAME PRECISION STORAGE TUNING WEIGHTS INPUT_SHAPES INPUT_VALUES TARGETS DIMS STATE)
  set(flag_names name precision storage tuning weights input-shape input-value target dim state)
  set(flags)
  foreach(keyword flag IN ZIP_LISTS keywords flag_names)
    list(TRANSFORM arg_${keyword} PREPEND "--${flag}=" OUTPUT_VARIABLE words)
    list(APPEND flags ${words})
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/foldc_models/${target}")
  set(stem "${folder}/${arg_NAME}")
  set(weights)
  if(arg_WEIGHTS STREQUAL "file")
    set(weights "${stem}.weights")
  endif()
  # The depfile adds the external data, which only foldc can find in the model.
  add_custom_command(OUTPUT "${stem}.cc" "${stem}.h" ${weights}
    COMMAND foldc::program compile "${model}" -o "${folder}" "--depfile=${stem}.d"
      ${flags} ${arg_OPTIONS}
    DEPENDS ${inputs} foldc::program DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Generating the runner ${arg_NAME}" VERBATIM)

  find_package(Threads REQUIRED)
  add_library(${target} STATIC "${stem}.cc" "${stem}.h")
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON FOLDC_WEIGHTS_FILE "${weights}")
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} PRIVATE Threads::Threads)
  if(arg_LOAD_OPENCL)
    find_path(OpenCL_INCLUDE_DIR NAMES CL/cl.h OpenCL/cl.h REQUIRED)
    target_include_directories(${target} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIR})
    target_compile_definitions(${target} PRIVATE FOLDC_LOAD_OPENCL)
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  else()
    if(NOT TARGET OpenCL::OpenCL)
      find_package(OpenCL REQUIRED)
    endif()
    target_link_libraries(${target} PUBLIC OpenCL::OpenCL)
  endif()
endfunction()
