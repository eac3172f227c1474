#include "tasks/train/holdout.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"
#include "tasks/classes.h"

#include <math.h>

/* What remains of a class: its samples not yet met, and how many of those to hold out. */
typedef struct quota {
    int64_t unseen, wanted;
} quota;

/* Selection sampling: a sample is taken with probability wanted / unseen. Those kept go to the
 * front of indices and those held follow, each in order. Returns how many are kept. */
static int64_t draw(const om_dataset_labels *labels, int64_t total, double share, uint64_t key,
                    quota *quotas, int64_t *indices) {
    int64_t kept_count = total;
    for (int32_t i = 0; i < labels->class_count; i++) {
        int64_t samples = labels->classes[i].samples;
        quotas[i] =
            (quota){samples, om_min(llround((double)samples * share), om_max(samples - 1, 0))};
        kept_count -= quotas[i].wanted;
    }
    int64_t *kept = indices;
    int64_t *held = indices + kept_count;
    for (int64_t i = 0; i < total; i++) {
        int32_t position = om_class_position(labels, labels->of_sample[i]);
        quota *class = position < 0 ? &(quota){1, 0} : &quotas[position];
        uint64_t place = om_random_bits(key, (uint64_t)i) % (uint64_t)om_max(class->unseen--, 1);
        if (place < (uint64_t) class->wanted) {
            class->wanted--;
            *held++ = i;
        } else {
            *kept++ = i;
        }
    }
    return kept_count;
}

om_status om_hold_out(om_dataset *dataset, double share, uint64_t seed, om_dataset **kept,
                      om_dataset **held) {
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &labels));
    int64_t total = om_dataset_describe(dataset)->samples;
    quota *quotas = om_alloc((size_t)labels->class_count, sizeof *quotas);
    int64_t *indices = om_alloc((size_t)total, sizeof *indices);
    om_status status = OM_ERROR_MEMORY;
    if (quotas && indices) {
        /* A key apart from the pipeline's, which starts from the same seed. */
        int64_t count = draw(labels, total, share, om_random_bits(~seed, 0), quotas, indices);
        status = om_dataset_select(dataset, count, indices, NULL, kept);
        if (status == OM_OK && count < total) {
            status = om_dataset_select(dataset, total - count, indices + count, NULL, held);
        }
    }
    om_free(indices);
    om_free(quotas);
    return status;
}
