/* Dimensions, and the limits that keep all arithmetic on them inside 64 bits. */
#ifndef OM_CORE_SHAPE_H
#define OM_CORE_SHAPE_H

#include <ommat/status.h>

enum { OM_MAX_RANK = 8 };
#define OM_MAX_DIM INT64_C(0x7fffffff)
#define OM_MAX_ELEMENTS (INT64_C(1) << 36)

/* The axes of a batch of images. */
enum { OM_N, OM_C, OM_H, OM_W };

typedef struct om_shape {
    int rank;
    int64_t dims[OM_MAX_RANK];
} om_shape;

#define OM_SHAPE(...)                                                                              \
    ((om_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

typedef struct om_shape_text {
    char text[OM_MAX_RANK * 22 + 3];
} om_shape_text;

/* Copies and checks dimensions that came from outside. */
om_status om_shape_from(int rank, const int64_t *dims, om_shape *shape);

om_status om_shape_check(const om_shape *shape);

/* The product of dims[first] to dims[end - 1]. */
int64_t om_shape_product(const om_shape *shape, int first, int end);

int64_t om_shape_count(const om_shape *shape);
bool om_shape_equal(const om_shape *a, const om_shape *b);

/* "[1, 3, 224, 224]", for use within one expression: om_shape_format(&shape).text. */
om_shape_text om_shape_format(const om_shape *shape);

#endif
