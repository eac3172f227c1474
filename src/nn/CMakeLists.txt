ommat_layer(nn SOURCES resnet.c resnet_config.c)
