ommat_layer(vulkan_steps EVERY_FILE)
