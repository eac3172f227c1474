ommat_layer(passes EVERY_FILE)
add_subdirectory(integers)
