ommat_layer(tasks SOURCES classify.c model.c ranking.c)
