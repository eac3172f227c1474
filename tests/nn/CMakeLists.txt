ommat_test(modules)
ommat_test(optimizers)
ommat_test(resnet)
ommat_test(training)
