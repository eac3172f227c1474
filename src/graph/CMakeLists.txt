ommat_layer(graph SOURCES context.c graph.c weight_cache.c)
