#include "tasks/curvature/tridiagonal.h"

#include "core/error.h"
#include "core/memory.h"

#include <float.h>
#include <math.h>

/* An eigenvalue takes two or three. */
enum { MOST_SWEEPS = 100 };

typedef struct rotation {
    double cos, sin;
} rotation;

/* The one that takes (x, y) to the first axis. */
static rotation rotation_of(double x, double y) {
    double length = hypot(x, y);
    return length > 0 ? (rotation){x / length, y / length} : (rotation){1, 0};
}

static void rotate(rotation by, double *x, double *y) {
    double turned = by.cos * *x + by.sin * *y;
    *y = by.cos * *y - by.sin * *x;
    *x = turned;
}

static void rotate_columns(rotation by, double *rows, int64_t count, int64_t width, int x, int y) {
    for (int64_t row = 0; row < count; row++) {
        rotate(by, &rows[row * width + x], &rows[row * width + y]);
    }
}

/* One implicit QR step on axes first to last, with Wilkinson's shift: each rotation pushes the
 * bulge that the one before left outside the band one axis on. */
static void sweep(const om_tridiagonal *matrix, int first, int last) {
    double *d = matrix->diagonal;
    double *e = matrix->beside;
    double half = (d[last - 1] - d[last]) / 2;
    double shift =
        d[last] - e[last - 1] * (e[last - 1] / (half + copysign(hypot(half, e[last - 1]), half)));
    double bulge = 0;
    for (int i = first; i < last; i++) {
        rotation by = i == first ? rotation_of(d[i] - shift, e[i]) : rotation_of(e[i - 1], bulge);
        if (i > first) {
            rotate(by, &e[i - 1], &bulge);
        }
        double below = e[i];
        rotate(by, &d[i], &below);
        rotate(by, &e[i], &d[i + 1]);
        rotate(by, &d[i], &e[i]);
        rotate(by, &below, &d[i + 1]);
        if (i + 1 < last) {
            bulge = 0;
            rotate(by, &bulge, &e[i + 1]);
        }
        rotate_columns(by, matrix->rows, matrix->row_count, matrix->size, i, i + 1);
    }
}

static void sort(const om_tridiagonal *matrix) {
    double *d = matrix->diagonal;
    for (int i = 0; i < matrix->size; i++) {
        int largest = i;
        for (int j = i + 1; j < matrix->size; j++) {
            largest = d[j] > d[largest] ? j : largest;
        }
        if (largest != i) {
            double value = d[largest];
            d[largest] = d[i];
            d[i] = value;
            /* A quarter turn swaps two eigenvectors, whose signs are free. */
            rotate_columns((rotation){0, 1}, matrix->rows, matrix->row_count, matrix->size, i,
                           largest);
        }
    }
}

om_status om_tridiagonal_solve(const om_tridiagonal *matrix) {
    double norm = 0;
    for (int i = 0; i < matrix->size; i++) {
        norm = fmax(norm, fabs(matrix->diagonal[i]) + (i > 0 ? fabs(matrix->beside[i - 1]) : 0));
    }
    for (int last = matrix->size - 1, sweeps = 0; last > 0;) {
        int first = last;
        while (first > 0 && !(fabs(matrix->beside[first - 1]) <= DBL_EPSILON * norm)) {
            first--;
        }
        if (first == last) {
            last--;
            sweeps = 0;
        } else if (++sweeps > MOST_SWEEPS) {
            return OM_FAIL(OM_ERROR_LIMIT, "an eigenvalue did not settle in %d sweeps",
                           MOST_SWEEPS);
        } else {
            sweep(matrix, first, last);
        }
    }
    sort(matrix);
    return OM_OK;
}

om_status om_tridiagonal_from_arrow(const om_tridiagonal *matrix) {
    int size = matrix->size;
    int64_t width = size;
    double *full = om_alloc((size_t)((size + 1) * width), sizeof *full); /* The arrow's row last. */
    if (!full) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < size; i++) {
        full[i * width + i] = matrix->diagonal[i];
        full[size * width + i] = matrix->beside[i];
    }
    for (int row = size; row > 1; row--) {
        for (int i = 0; i + 1 < row; i++) {
            rotation by = rotation_of(full[row * width + i + 1], full[row * width + i]);
            rotate_columns(by, full, row + 1, width, i + 1, i);
            for (int column = 0; column < row; column++) {
                rotate(by, &full[(i + 1) * width + column], &full[i * width + column]);
            }
            rotate_columns(by, matrix->rows, matrix->row_count, width, i + 1, i);
        }
    }
    for (int i = 0; i < size; i++) {
        matrix->diagonal[i] = full[i * width + i];
        matrix->beside[i] = full[(i + 1) * width + i];
    }
    om_free(full);
    return OM_OK;
}
