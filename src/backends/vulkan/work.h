/* What one step asks of the GPU: a list of dispatches over regions that have no addresses yet. */
#ifndef OM_BACKENDS_VULKAN_WORK_H
#define OM_BACKENDS_VULKAN_WORK_H

#include "backends/vulkan/gpu.h"
#include "backends/vulkan/shaders.h"
#include "core/arithmetic.h"
#include "graph/backend.h"

/* Every device allows a group of this many threads. */
enum { OM_VK_THREADS = 128, OM_VK_CONSTANTS = 49, OM_VK_MOST_OUTPUTS = 4 };

typedef enum om_vk_space {
    OM_VK_ABSENT,
    OM_VK_VALUE,
    OM_VK_SCRATCH, /* Lasts for the step. */
    OM_VK_TABLE,   /* Filled by the host, once. */
    OM_VK_PACKED,  /* Filled by a dispatch that runs once. */
    OM_VK_REPORT,  /* Read by the host after each run. */
    OM_VK_SPACES,
} om_vk_space;

typedef struct om_vk_region {
    om_vk_space space;
    const om_value *value;
    size_t offset, bytes;
} om_vk_region;

typedef struct om_vk_dispatch {
    const om_vk_shader *shader;
    char name[OM_NAME_BYTES];
    om_step_kind kind;
    int64_t groups;
    int32_t
        constants[OM_VK_CONSTANTS]; /* By id. 0 is the group's size, by default OM_VK_THREADS. */
    int32_t arguments[OM_VK_ARGUMENTS];
    om_vk_region in[OM_VK_MOST_BINDINGS - OM_VK_MOST_OUTPUTS], out[OM_VK_MOST_OUTPUTS];
    double flops; /* Its share of the op's. */
    bool once;    /* It runs as the program is linked. */
} om_vk_dispatch;

/* Adding to it cannot fail: the first failure sticks, and later calls do nothing. */
typedef struct om_vk_work {
    om_vk_gpu *gpu;
    const om_node *node;
    om_precision precision;
    int threads;   /* For compiling. */
    bool is_trial; /* It is only timed, so its tables are zeros. */
    om_status status;
    om_vk_dispatch *dispatches;
    int count;
    char *table;
    size_t bytes[OM_VK_SPACES];
    double estimate; /* Of its time, for comparing ways to do one node. */
    om_status (*check)(const om_node *node, const void *report);
} om_vk_work;

/* Returns NULL on failure, or else the copy, until the next one is added. */
om_vk_dispatch *om_vk_add(om_vk_work *work, const om_vk_dispatch *dispatch);

/* Absent for NULL. */
om_vk_region om_vk_value(const om_value *value);

om_vk_region om_vk_reserve(om_vk_work *work, om_vk_space space, int64_t bytes);

/* Returns zeros to fill before the next call; or NULL, on failure and in a trial. */
void *om_vk_table(om_vk_work *work, int64_t bytes, om_vk_region *region);

/* Fails the work unless the device can bind this much. */
bool om_vk_fits(om_vk_work *work, int64_t bytes);

/* Leaves it empty. */
void om_vk_work_clear(om_vk_work *work);

static inline int64_t om_vk_groups(int64_t threads) {
    return om_ceil_div(threads, OM_VK_THREADS);
}

static inline int32_t om_vk_float_bits(float value) {
    int32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
