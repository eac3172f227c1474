ommat_layer(reference SOURCES formulas.c reference.c)
