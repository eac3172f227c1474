ommat_layer(passes SOURCES choose_layouts.c fold_batch_norm.c fuse.c plan_memory.c)
