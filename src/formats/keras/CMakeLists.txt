ommat_layer(keras SOURCES keras.c disabled.c)
target_link_libraries(ommat_keras PRIVATE ommat_onnx_headers)
