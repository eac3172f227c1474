ommat_layer(ops EVERY_FILE)
