/* The tiled products of product.glsl, and the ways to cut them. */
#ifndef OM_BACKENDS_VULKAN_STEPS_PRODUCT_H
#define OM_BACKENDS_VULKAN_STEPS_PRODUCT_H

#include "backends/vulkan/work.h"

enum { OM_VK_TILES = 6, OM_VK_SPREADS = 4 };

/* One way to do a node. */
typedef struct om_vk_choice {
    uint8_t tile;
    uint8_t spread; /* The higher, the more groups it aims for by splitting the depth. */
    uint8_t winograd;
    uint8_t accelerated; /* By cooperative matrices in f16, or by the dot product in int8. */
} om_vk_choice;

typedef struct om_vk_product {
    int64_t batches, rows, columns, depth;
} om_vk_product;

/* Completes a dispatch that lacks only product.glsl's constants and arguments, and adds it. Its
 * name gains the tile's size. Fails the work if the device cannot run the tile. */
void om_vk_add_product(om_vk_work *work, om_vk_choice choice, om_vk_product product,
                       const om_vk_dispatch *dispatch);

#endif
