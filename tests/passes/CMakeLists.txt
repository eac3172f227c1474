ommat_test(resnet)
ommat_test(programs $<TARGET_OBJECTS:backend_comparison>)
