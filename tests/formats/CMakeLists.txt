ommat_test(classifier scratch.c)
ommat_test(safetensors scratch.c)
ommat_test(state scratch.c)
