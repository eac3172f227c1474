ommat_layer(runtime SOURCES device.c eager.c function.c plan.c plan_cache.c profile.c)
