#include "tasks/curvature/lanczos.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "tasks/curvature/tridiagonal.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_PASSES = 3, ARRAYS = 6 };

static size_t vector_bytes(const om_lanczos *self) {
    return (size_t)self->matrix.space.length * sizeof(float);
}

om_status om_lanczos_create(om_linear_map matrix, int capacity, int largest_size,
                            om_lanczos *self) {
    *self = (om_lanczos){.matrix = matrix, .capacity = capacity};
    size_t room = (size_t)om_max(capacity, largest_size);
    self->basis = om_alloc((size_t)capacity, sizeof(float *));
    self->alpha = om_alloc(ARRAYS * room, sizeof(double));
    if (!self->basis || !self->alpha) {
        return OM_ERROR_MEMORY;
    }
    self->beta = self->alpha + room;
    self->values = self->beta + room;
    self->residuals = self->values + room;
    self->weights = self->residuals + room;
    self->scratch = self->weights + room;
    return OM_OK;
}

void om_lanczos_free(om_lanczos *self) {
    for (int i = 0; i < self->allocated; i++) {
        om_buffer_free(self->basis[i], vector_bytes(self));
    }
    om_free(self->basis);
    om_free(self->alpha);
}

/* Makes basis[held] free to write. */
static om_status make_room(om_lanczos *self) {
    if (self->held == self->capacity) {
        float *oldest = self->basis[0];
        self->held--;
        for (int i = 0; i < self->held; i++) {
            self->basis[i] = self->basis[i + 1];
        }
        self->basis[self->held] = oldest;
    } else if (self->held == self->allocated) {
        self->basis[self->held] = om_buffer_alloc(vector_bytes(self));
        if (!self->basis[self->held]) {
            return OM_ERROR_MEMORY;
        }
        self->allocated++;
    }
    return OM_OK;
}

typedef struct removal {
    double before, after; /* Squared lengths. */
    double along_last;
} removal;

/* Takes from basis[held] its parts along the count vectors before it. */
static om_status remove_parts(om_lanczos *self, int count, removal *done) {
    float *const *vectors = self->basis + self->held - count;
    double *dots = self->scratch;
    OM_TRY(om_vectors_project(self->matrix.space, count + 1, vectors, dots));
    *done = (removal){dots[count], dots[count], count > 0 ? dots[count - 1] : 0};
    for (int i = 0; i < count; i++) {
        done->after -= dots[i] * dots[i];
        dots[i] = -dots[i];
    }
    om_vectors_add(self->matrix.space, count, vectors, dots, vectors[count]);
    return OM_OK;
}

/* A pass that takes most of a vector away leaves rounding error that another must remove. The
 * length is 0 if nothing else is ever left. */
static om_status orthogonalize(om_lanczos *self, double *length) {
    *length = 0;
    for (int pass = 0; pass < MOST_PASSES && *length == 0; pass++) {
        removal done;
        OM_TRY(remove_parts(self, self->held, &done));
        *length = done.after > done.before / 2 ? sqrt(done.after) : 0;
    }
    return OM_OK;
}

static void admit(om_lanczos *self, double length) {
    om_vector_scale(self->matrix.space, length > 0 ? 1 / length : 0, self->basis[self->held++]);
}

static om_status admit_random(om_lanczos *self, bool signs) {
    om_vector_draw(self->matrix.space, self->key, signs, self->basis[self->held]);
    self->key = om_random_bits(self->key, UINT64_MAX - 1);
    double length = 0;
    OM_TRY(orthogonalize(self, &length));
    admit(self, length);
    return OM_OK;
}

om_status om_lanczos_start(om_lanczos *self, uint64_t key, bool signs) {
    self->held = self->size = 0;
    self->key = key;
    OM_TRY(make_room(self));
    return admit_random(self, signs);
}

om_status om_lanczos_step(om_lanczos *self) {
    OM_TRY(make_room(self));
    OM_TRY(self->matrix.multiply(self->matrix.user, self->basis[self->held - 1],
                                 self->basis[self->held]));
    removal first; /* But for rounding, the last two vectors are all that the product leans on. */
    OM_TRY(remove_parts(self, (int)om_min(self->held, 2), &first));
    if (!isfinite(first.before)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a Hessian-vector product is not finite");
    }
    double length = 0;
    OM_TRY(orthogonalize(self, &length));
    bool closed = length <= FLT_EPSILON * sqrt(first.before); /* The basis maps into itself. */
    self->alpha[self->size] = first.along_last;
    self->beta[self->size++] = closed ? 0 : length;
    if (closed && self->held < self->matrix.space.length) {
        return admit_random(self, false);
    }
    admit(self, closed ? 0 : length);
    return OM_OK;
}

/* Finds the Ritz values, and turns rows of the identity into rows of the eigenvectors. */
static om_status solve(om_lanczos *self, double *rows, int row_count) {
    size_t bytes = (size_t)self->size * sizeof(double);
    return om_tridiagonal_solve(
        &(om_tridiagonal){self->size, memcpy(self->values, self->alpha, bytes),
                          memcpy(self->scratch, self->beta, bytes), rows, row_count});
}

om_status om_lanczos_solve(om_lanczos *self) {
    int size = self->size;
    double *ends = om_alloc(2 * (size_t)size, sizeof *ends);
    if (!ends) {
        return OM_ERROR_MEMORY;
    }
    ends[0] = ends[2 * size - 1] = 1;
    om_status status = solve(self, ends, 2);
    for (int i = 0; i < size; i++) {
        self->weights[i] = ends[i] * ends[i];
        self->residuals[i] = fabs(self->beta[size - 1] * ends[size + i]);
    }
    om_free(ends);
    return status;
}

/* mix is the identity. Each Ritz vector leans on the next vector alone, which makes an arrow. */
static om_status restart_with(om_lanczos *self, int highest, int kept, double *mix) {
    int size = self->size;
    double leaning = self->beta[size - 1];
    OM_TRY(solve(self, mix, size));
    for (int row = 0; row < size; row++) {
        for (int i = 0; i < kept; i++) {
            int column = i < highest ? i : i + size - kept;
            mix[row * kept + i] = mix[row * size + column];
            self->alpha[i] = self->values[column];
            self->beta[i] = leaning * mix[row * kept + i]; /* The last row's stay. */
        }
    }
    OM_TRY(om_tridiagonal_from_arrow(&(om_tridiagonal){kept, self->alpha, self->beta, mix, size}));
    OM_TRY(om_vectors_mix(self->matrix.space, size, self->basis, kept, mix));
    float *next = self->basis[size];
    self->basis[size] = self->basis[kept];
    self->basis[kept] = next;
    self->size = kept;
    self->held = kept + 1;
    return OM_OK;
}

om_status om_lanczos_restart(om_lanczos *self, int highest, int lowest) {
    size_t size = (size_t)self->size;
    double *mix = om_alloc(size * size, sizeof *mix);
    if (!mix) {
        return OM_ERROR_MEMORY;
    }
    for (size_t i = 0; i < size; i++) {
        mix[i * size + i] = 1;
    }
    om_status status = restart_with(self, highest, highest + lowest, mix);
    om_free(mix);
    return status;
}

om_status om_lanczos_known_part(om_lanczos *self, uint64_t key, double *part) {
    OM_TRY(make_room(self));
    om_vector_draw(self->matrix.space, key, true, self->basis[self->held]);
    double *dots = self->scratch;
    OM_TRY(om_vectors_project(self->matrix.space, self->held + 1, self->basis, dots));
    *part = 0;
    for (int i = 0; i < self->size; i++) {
        *part += dots[i] * (self->alpha[i] * dots[i] + 2 * self->beta[i] * dots[i + 1]);
    }
    return OM_OK;
}
