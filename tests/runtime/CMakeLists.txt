ommat_test(function)
