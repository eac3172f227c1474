ommat_test(classify)
ommat_test(ranking)
