ommat_layer(graph EVERY_FILE)
ommat_optimize_at_level_2(*.c)
