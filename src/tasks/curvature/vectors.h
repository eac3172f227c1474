/* Arithmetic on vectors of many floats. Sums are in double, and no result depends on the threads.
 */
#ifndef OM_TASKS_CURVATURE_VECTORS_H
#define OM_TASKS_CURVATURE_VECTORS_H

#include <ommat/status.h>

typedef struct om_space {
    int64_t length; /* Of every vector. */
    int threads;
} om_space;

/* Elements are 1 or -1, or else uniform between them. */
void om_vector_draw(om_space space, uint64_t key, bool signs, float *target);

void om_vector_scale(om_space space, double factor, float *target);

/* Adds factors[i] * vectors[i] to target, for each i. */
void om_vectors_add(om_space space, int count, float *const *vectors, const double *factors,
                    float *target);

/* dots[i] is the inner product of vectors[i] and the last of them. */
om_status om_vectors_project(om_space space, int count, float *const *vectors, double *dots);

/* Multiplies, in place, the matrix whose columns are vectors by mix [count, kept]. */
om_status om_vectors_mix(om_space space, int count, float *const *vectors, int kept,
                         const double *mix);

#endif
