ommat_test(function)
ommat_test(lifetimes)
