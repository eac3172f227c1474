find_program(PROTOC_C NAMES protoc protoc-c REQUIRED)
find_path(OMMAT_ONNX_PROTO onnx.proto PATH_SUFFIXES onnx REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
# The generated functions get our prefix, so that they cannot collide with a program's own.
add_custom_command(OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${OMMAT_ONNX_PROTO} --c_out=${generated} onnx.proto
                   COMMAND sed -i "s/\\bonnx__/om_onnx__/g" ${generated}/onnx.pb-c.c
                           ${generated}/onnx.pb-c.h
                   DEPENDS ${OMMAT_ONNX_PROTO}/onnx.proto VERBATIM)
add_custom_target(ommat_onnx_generated DEPENDS ${generated}/onnx.pb-c.h)

# For each target that includes this folder's headers.
add_library(ommat_onnx_headers INTERFACE)
target_include_directories(ommat_onnx_headers SYSTEM INTERFACE ${generated})
add_dependencies(ommat_onnx_headers ommat_onnx_generated)

file(GLOB parts CONFIGURE_DEPENDS ops/*.c)
ommat_layer(onnx EVERY_FILE SOURCES ${parts} ${generated}/onnx.pb-c.c PACKAGES libprotobuf-c jansson)
target_link_libraries(ommat_onnx PRIVATE ommat_onnx_headers)
# An op's row leaves out the fields that it has no use for.
target_compile_options(ommat_onnx PRIVATE -Wno-missing-field-initializers)
