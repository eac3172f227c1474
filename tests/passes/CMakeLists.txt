ommat_test(resnet)
