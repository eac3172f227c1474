ommat_layer(reference EVERY_FILE)
