ommat_layer(tasks EVERY_FILE)
