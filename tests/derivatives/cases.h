/* The table of cases. A case draws its shapes, options and inputs and applies an op to them. It is
 * called many times with one seed, and so makes the same choices for other values. */
#ifndef OM_TESTS_DERIVATIVES_CASES_H
#define OM_TESTS_DERIVATIVES_CASES_H

#include "support/tensors.h"

enum { MOST_CASE_INPUTS = 8 };

/* Where an input's elements lie. Each keeps well clear of the kinks that it is meant for. */
typedef enum domain {
    ANY,
    POSITIVE,
    OFF_ZERO,
    OFF_INTEGERS, /* From -8 to 8. */
    DISTINCT,     /* From each other, and from those of the case's other such inputs. */
} domain;

typedef struct test_case test_case;

typedef struct draw {
    const test_case *of;
    om_context *ctx;
    dice dice;
    int longest; /* Of an axis that the case is free to choose. */
    int input_count;
    om_value *const *given; /* NULL on the first call, which makes tensors. */
    om_tensor **tensors;
    bool near_kink; /* Set by the first call, to be drawn again. */
} draw;

struct test_case {
    const char *name; /* The public function's, without om_. A variant adds a comma and more. */
    om_value *(*apply)(draw *d);
    /* For an apply that serves several cases. */
    union {
        om_value *(*unary)(om_context *ctx, om_value *x);
        om_value *(*binary)(om_context *ctx, om_value *a, om_value *b);
        om_value *(*reduce)(om_context *ctx, om_value *x, const om_reduce_options *options);
        om_value *(*along)(om_context *ctx, om_value *x, int axis);
        om_value *(*pool)(om_context *ctx, om_value *x, const om_pool2d_options *options);
    };
    domain domains[2];
    /* It may lie near a kink, or pass values where no derivative goes. So it is compared between
     * devices, but not with differences. */
    bool rough;
    bool linear_in_f32; /* Differences need a long step, and have f32's precision. */
};

/* A family's list ends with a case that has no name. */
extern const test_case convolution_cases[], elementwise_cases[], movement_cases[], network_cases[],
    normalization_cases[], pooling_cases[], quantization_cases[], reduction_cases[];

/* Every family's cases; NULL past the last. */
const test_case *case_at(int index);

/* Runs test on each case, which is its state, and then the others. Returns the exit status. */
int run_cases(CMUnitTestFunction test, bool rough_too, const struct CMUnitTest *others,
              int other_count);

om_value *draw_input(draw *d, om_shape shape, domain where);

/* Integers from 0 to limit - 1. */
om_value *draw_indices(draw *d, om_shape shape, int limit);

int32_t draw_between(draw *d, int64_t low, int64_t high);
bool draw_flag(draw *d);
int32_t draw_length(draw *d);

/* At most two of its axes are long. */
om_shape draw_shape(draw *d, int least_rank, int most_rank);

/* A shape that broadcasts to full: it may lack leading axes, and have length 1 on any other. */
om_shape draw_part(draw *d, om_shape full);

/* Counts from either end. */
int draw_axis(draw *d, int rank);

/* A set of axes; 0, for an op's default, among them. */
uint32_t draw_axes(draw *d, int rank);

/* The options that convolution and pooling share, and an image that the window fits. */
typedef struct drawn_window {
    int32_t size[2], stride[2], dilation[2], padding[4];
    om_padding_mode padding_mode;
    int32_t image[2];
} drawn_window;

drawn_window draw_window(draw *d);

/* ReLU of a computed value, which no rounding error of f32 can take across zero. */
om_value *draw_relu(draw *d, om_value *x);

/* Each call has a new generator in the same state, and so the same mask. */
om_value *draw_dropout(draw *d, om_value *x, double rate);

/* A row-major f64 tensor whose elements f32 holds exactly. */
om_tensor *random_doubles(dice *d, om_shape shape, float low, float high);

static inline double *doubles(const om_tensor *tensor) {
    return tensor->data;
}

#endif
