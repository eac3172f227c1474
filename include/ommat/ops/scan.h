/** Loops over sequences. */
#ifndef OMMAT_OPS_SCAN_H
#define OMMAT_OPS_SCAN_H

#include <ommat/context.h>

/** One step, written in ops. It replaces states with the next step's, and sets results. slices has
 *  an element of each sequence. It must apply the same ops on every call: how often it is called
 *  may change. */
typedef void om_scan_fn(om_context *ctx, om_value **states, om_value *const *slices,
                        om_value **results, void *user);

typedef struct om_scan_options {
    size_t size; /**< Set by OM_SCAN. */
    int32_t state_count;
    int32_t sequence_count; /**< At least 1. */
    int32_t result_count;
    int32_t reverse; /**< Non-zero: it starts from the last position. Results keep theirs. */
} om_scan_options;

#define OM_SCAN(...) (&(om_scan_options){.size = sizeof(om_scan_options), __VA_ARGS__})

/** Applies body along the first axis of sequences, whose lengths are equal, and from 1 to 65,536.
 *  states become the last step's, and results are the steps', stacked along a new first axis. Types
 *  may differ between values. On failure both are NULL.
 *
 *  Each step is traced by itself, so a graph grows with the length. */
OM_API void om_scan(om_context *ctx, om_scan_fn *body, void *user, om_value **states,
                    om_value *const *sequences, om_value **results, const om_scan_options *options);

#endif
