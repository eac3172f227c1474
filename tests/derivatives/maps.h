/* A case with its inputs, or a derivative of one. A derivative is a map in turn, whose inputs
 * include its seeds: so one check of the first order, applied to derivatives, serves every order.
 */
#ifndef OM_TESTS_DERIVATIVES_MAPS_H
#define OM_TESTS_DERIVATIVES_MAPS_H

#include "derivatives/cases.h"

#define REFERENCE OM_DEVICE(.device = "reference", .threads = 1)

enum { MOST_PORTS = 64 };

/* A set of a map's inputs. */
typedef uint64_t ports;
#define PORT(index) (UINT64_C(1) << (index))

typedef enum mode { FORWARD, REVERSE, MODES } mode;

typedef struct map {
    char name[160];
    const test_case *of;
    uint64_t seed;
    int longest;

    const struct map *inner; /* What it is the derivative of, or NULL. */
    mode mode;
    ports taped;    /* Of inner's inputs. */
    bool recompute; /* As in om_tape_options. */

    /* Row-major, and f64 or i64. A derivative has inner's, and then its seeds. */
    om_tensor *inputs[MOST_PORTS];
    om_shape output_shapes[MOST_PORTS];
    int input_count, output_count;
    ports varied; /* The inputs to differentiate it by. */
} map;

void map_draw(map *m, const test_case *of, uint64_t seed, int longest);

/* The JVP or the VJP of inner by its varied inputs, with random seeds. inner must outlive it. */
void map_derive(map *m, const map *inner, mode how);

void map_free(map *m);

void map_apply(om_context *ctx, const map *m, om_value *const *inputs, om_value **outputs);

/* Runs m eagerly, on inputs of any type and layout. The outputs are row-major. */
void map_run(const om_device_options *device, const map *m, om_tensor *const *inputs,
             om_tensor **outputs);

/* A row-major tensor's copy, in dtype unless it holds integers, and in either layout. */
om_tensor *converted(dice *d, const om_tensor *tensor, om_dtype dtype);

/* The largest difference, over the largest expected magnitude or 1. expected is row-major. */
double distance(const om_tensor *expected, const om_tensor *got);

void release_all(om_tensor **tensors, int count);

#endif
