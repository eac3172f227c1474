/* Where a program's regions lie in its buffers. */
#ifndef OM_BACKENDS_VULKAN_PLACEMENT_H
#define OM_BACKENDS_VULKAN_PLACEMENT_H

#include "backends/vulkan/work.h"

typedef enum om_vk_home {
    OM_VK_CHANGING, /* The arena, the scratch, and then the ports and reports. */
    OM_VK_FIXED, /* Something to bind for what is absent; constants, tables, and packed weights. */
    OM_VK_PASSING, /* Constants that are only packed. */
    OM_VK_HOMES,
} om_vk_home;

typedef struct om_vk_place {
    om_vk_home home;
    size_t offset;
} om_vk_place;

/* Host memory that is copied to the device, from it, or both. */
typedef struct om_vk_port {
    om_address address;
    om_vk_place place;
    size_t bytes;
    bool is_constant, is_read, is_written, is_steady;
} om_vk_port;

typedef struct om_vk_placement {
    size_t bytes[OM_VK_HOMES];
    size_t first_port, first_report; /* In the changing buffer. */
    size_t first_packed;             /* In the fixed one. */
    om_vk_port *ports;
    int port_count;
    om_vk_place *values;                 /* By index. */
    om_vk_place (*spaces)[OM_VK_SPACES]; /* By work. */
} om_vk_placement;

/* Without addresses, each value has a place of its own and there are no ports. The caller frees the
 * placement even if this fails. */
om_status om_vk_place_works(om_vk_work *const *works, int count, const om_address *addresses,
                            size_t arena_bytes, om_vk_placement *placement);

void om_vk_placement_free(om_vk_placement *placement);

om_vk_place om_vk_place_of(const om_vk_placement *placement, int work, const om_vk_region *region);

#endif
