ommat_test(background)
ommat_test(cores)
ommat_test(pool)
ommat_test(tensor)
