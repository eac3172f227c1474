ommat_layer(export EVERY_FILE PACKAGES libprotobuf-c jansson)
target_link_libraries(ommat_export PRIVATE ommat_onnx_headers)
