ommat_test(classify)
ommat_test(ranking)
ommat_test(fine_tune ../formats/scratch.c)
