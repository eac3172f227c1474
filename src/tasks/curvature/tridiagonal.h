/* Small symmetric tridiagonal matrices. */
#ifndef OM_TASKS_CURVATURE_TRIDIAGONAL_H
#define OM_TASKS_CURVATURE_TRIDIAGONAL_H

#include <ommat/status.h>

/* Each rotation of the matrix's basis is also applied to the columns of rows [row_count, size]. */
typedef struct om_tridiagonal {
    int size;
    double *diagonal;
    double *beside; /* size of them: number i joins i and i + 1. */
    double *rows;
    int row_count;
} om_tridiagonal;

/* Turns the diagonal into the eigenvalues, in descending order, and so a row of the identity into
 * that element of each eigenvector. The last of beside does not count, and all are spoiled. */
om_status om_tridiagonal_solve(const om_tridiagonal *matrix);

/* Takes a diagonal matrix whose every axis i is joined by beside[i] to one more axis, and makes it
 * tridiagonal, with only its last axis joined to that one. */
om_status om_tridiagonal_from_arrow(const om_tridiagonal *matrix);

#endif
