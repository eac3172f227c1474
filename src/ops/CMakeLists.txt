ommat_layer(ops SOURCES conv.c elementwise.c movement.c normalize.c pool.c window.c)
