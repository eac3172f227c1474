ommat_layer(integers EVERY_FILE)
