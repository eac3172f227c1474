/* Gradients, side by side in memory. Each run of them is summed over the ranks as soon as the
 * backward pass has written it, while that goes on. */
#ifndef OM_GROUP_BUCKETS_H
#define OM_GROUP_BUCKETS_H

#include "core/tensor.h"
#include "group/group.h"

typedef struct om_bucket {
    size_t first, count; /* Floats. */
    int tensors, written;
    om_request request;
} om_bucket;

typedef struct om_buckets {
    om_group *group;
    int count;
    om_tensor **own, **sums; /* For each parameter. Alone, they are the same memory. */

    float *floats[2]; /* Of those. */
    uint16_t *halves; /* For bf16 on the wire: what is sent, and then what comes back. */
    size_t length;
    om_bucket *items; /* The last layers' are last, and go first. */
    int item_count;
    bool armed;
    int started, finished;
} om_buckets;

/* For f32 tensors of these shapes. self is zeroed; close it even on failure. */
om_status om_buckets_open(om_group *group, int count, om_tensor *const *parameters, bool bf16,
                          om_buckets *self);
void om_buckets_close(om_buckets *self);

/* From now on, what is written is final. */
void om_buckets_arm(om_buckets *self);

/* An om_watcher's function, for the function that writes the gradients. */
om_status om_buckets_watch(void *buckets, const om_tensor *written);

/* Once all are written: waits for the sums. */
om_status om_buckets_finish(om_buckets *self);

#endif
