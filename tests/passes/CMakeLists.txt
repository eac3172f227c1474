ommat_test(resnet)
ommat_test(integers quantized_cases.c $<TARGET_OBJECTS:backend_comparison>)
ommat_test(patterns $<TARGET_OBJECTS:backend_comparison>)
ommat_test(programs $<TARGET_OBJECTS:backend_comparison>)
if(NOT CMAKE_CROSSCOMPILING_EMULATOR) # Drawing its weights would take minutes.
    ommat_test(training)
endif()
