/* Choosing among the ways to do a product. */
#ifndef OM_BACKENDS_VULKAN_STEPS_SEARCH_H
#define OM_BACKENDS_VULKAN_STEPS_SEARCH_H

#include "backends/vulkan/steps/product.h"

typedef void om_vk_build_fn(om_vk_work *work, om_vk_choice choice);

typedef struct om_vk_family {
    om_vk_build_fn *build;
    /* The op of its known answer, and what builds that: a convolution, in floats or in integers, or
     * a filter gradient. */
    const om_op *sample_op;
    om_vk_build_fn *build_sample;
    bool has_winograd, has_acceleration; /* For this node. */
} om_vk_family;

/* Adds the node by the fastest way that gives its known answer. A real GPU times the likeliest ways
 * of a large node, and remembers the winner. */
void om_vk_add_best(om_vk_work *work, const om_vk_family *family);

/* Whether the variant computes a small sample correctly, with its depth whole and split. */
om_status om_vk_gives_known_answer(const om_vk_work *like, const om_vk_family *family,
                                   om_vk_choice choice, bool *gives);

om_vk_build_fn om_vk_build_filter_grad;

#endif
