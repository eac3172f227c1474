ommat_layer(nn EVERY_FILE)
ommat_optimize_for_size(forward.c layers.c mobilenet.c mobilenet_config.c module.c network.c
                        resnet.c resnet_config.c)
