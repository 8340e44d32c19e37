foldc_library(foldc_compiler)
target_link_libraries(foldc_compiler PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

# Every schema that ONNX's headers declare, as FOLDC_SCHEMA(domain, version, name), sorted by name.
find_path(ONNX_DEFS_DIR operator_sets.h PATH_SUFFIXES onnx/defs REQUIRED)
set(schemas "")
foreach(header operator_sets.h operator_sets_ml.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONNX_DEFS_DIR}/${header})
  file(READ ${ONNX_DEFS_DIR}/${header} text)
  string(REGEX MATCHALL "class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME\\([^)]*\\)" found "${text}")
  list(TRANSFORM found REPLACE ".*\\((.*), (.*), (.*)\\)" "\\3 FOLDC_SCHEMA(\\1, \\2, \\3)")
  list(APPEND schemas ${found})
endforeach()
list(SORT schemas)
list(REMOVE_DUPLICATES schemas)
list(TRANSFORM schemas REPLACE "^[A-Za-z0-9]+ FOLDC" "FOLDC")
list(JOIN schemas "\n" schemas)
file(CONFIGURE OUTPUT schema_list.inc CONTENT "${schemas}\n")

# GCC takes the unused storage of an empty InlinedVector for a mistake.
target_compile_options(foldc_compiler PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
