ommat_layer(cpu SOURCES cpu.c)
