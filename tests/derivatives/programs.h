/* One C function of ops, run in each way that the public API offers. */
#ifndef OM_TESTS_DERIVATIVES_PROGRAMS_H
#define OM_TESTS_DERIVATIVES_PROGRAMS_H

#include <ommat/ommat.h>

typedef struct way {
    const char *name, *device;
    om_dtype dtype;
    bool compiled;
} way;

enum { WAYS = 4, MOST_RESULTS = 8 };
extern const way ways[WAYS];

/* Has a context or a function, as its way says. */
typedef struct program {
    om_trace_fn *body;
    void *user;
    int input_count, output_count; /* At most MOST_RESULTS each. */
    om_context *ctx;
    om_function *function;
} program;

om_status program_open(program *p, const way *how);

/* As om_function_run, for outputs that are all NULL. */
om_status program_run(const program *p, om_tensor *const *inputs, om_tensor **outputs);

void program_close(program *p);

/* In every way, body must map its one input, x of rank 0, to these numbers. */
void assert_gives(om_trace_fn *body, void *user, double x, int count, const double *expected);

#define ASSERT_GIVES(body, user, x, ...)                                                           \
    assert_gives(body, user, x, sizeof((double[]){__VA_ARGS__}) / sizeof(double),                  \
                 (double[]){__VA_ARGS__})

/* In every way, body must fail on such an input, with a message that contains words. */
void assert_refused(om_trace_fn *body, void *user, om_status status, const char *words);

#endif
