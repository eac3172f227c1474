ommat_layer(core SOURCES cores.c error.c mapping.c memory.c options.c pool.c shape.c
                         tensor.c version.c)
target_compile_definitions(ommat_core PRIVATE OMMAT_VERSION="${PROJECT_VERSION}")
