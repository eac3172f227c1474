ommat_layer(runtime EVERY_FILE)
