ommat_test(errors)
