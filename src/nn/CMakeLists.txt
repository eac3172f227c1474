ommat_layer(nn EVERY_FILE)
