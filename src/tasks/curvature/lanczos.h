/* The Lanczos process: an orthonormal basis, a vector at a time, in which a symmetric matrix is
 * tridiagonal. The small matrix's eigenvalues, the Ritz values, approach the large one's. */
#ifndef OM_TASKS_CURVATURE_LANCZOS_H
#define OM_TASKS_CURVATURE_LANCZOS_H

#include "tasks/curvature/vectors.h"

typedef struct om_linear_map {
    om_space space;
    om_status (*multiply)(void *user, float *vector, float *product);
    void *user;
} om_linear_map;

typedef struct om_lanczos {
    om_linear_map matrix;
    float **basis; /* Each is allocated when it is first needed. */
    int capacity, allocated;
    int held; /* The last of these is the next to be multiplied, and is not yet in size. */
    int size;
    double *alpha, *beta; /* The diagonal, and what joins each vector to the next. */
    uint64_t key;

    /* From om_lanczos_solve: the Ritz values in descending order, how far each may be from an
     * eigenvalue, and the share of the first vector's square that lies along each. */
    double *values, *residuals, *weights;
    double *scratch;
} om_lanczos;

/* Holds capacity vectors, at least 3, and grows to largest_size. Free it after a failure too. */
om_status om_lanczos_create(om_linear_map matrix, int capacity, int largest_size, om_lanczos *self);
void om_lanczos_free(om_lanczos *self);

/* Begins again, from the direction that om_vector_draw gives. */
om_status om_lanczos_start(om_lanczos *self, uint64_t key, bool signs);

/* One product, made orthogonal to every vector held. A full basis forgets its oldest, which is
 * harmless to quadrature but lets eigenvalues appear twice: restart in time to prevent that. */
om_status om_lanczos_step(om_lanczos *self);

om_status om_lanczos_solve(om_lanczos *self);

/* Shrinks the basis to the span of the highest and the lowest Ritz vectors: a thick restart. */
om_status om_lanczos_restart(om_lanczos *self, int highest, int lowest);

/* z'Cz for the signs z of a key. C is the matrix less its part outside the basis, and so has the
 * trace of the tridiagonal one. The basis must not be full, nor have forgotten. */
om_status om_lanczos_known_part(om_lanczos *self, uint64_t key, double *part);

#endif
