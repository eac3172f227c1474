ommat_layer(graph EVERY_FILE)
