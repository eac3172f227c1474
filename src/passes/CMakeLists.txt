ommat_layer(passes EVERY_FILE)
