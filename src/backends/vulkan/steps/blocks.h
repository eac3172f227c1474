/* The 4W4C layout of bytes, which blocks.glsl describes. The integer steps leave their results in
 * it, unless those leave the graph. Any step asks for the form that it needs, and gets a conversion
 * if the value has the other. */
#ifndef OM_BACKENDS_VULKAN_STEPS_BLOCKS_H
#define OM_BACKENDS_VULKAN_STEPS_BLOCKS_H

#include "backends/vulkan/work.h"

/* Any value as images. A matrix is one line of pixels, and other ranks are one pixel. */
typedef struct om_vk_images {
    int32_t images, channels, height, width, channels_last;
} om_vk_images;

om_vk_images om_vk_images_of(const om_value *value);

bool om_vk_is_in_blocks(const om_value *value);
size_t om_vk_block_bytes(const om_value *value);

/* The value may be NULL, and for the first, of any type. */
om_vk_region om_vk_read_plain(om_vk_work *work, const om_value *value);
om_vk_region om_vk_read_blocks(om_vk_work *work, const om_value *value);

/* Where the node's result goes: blocks if it is bytes. om_vk_finish_blocks must follow. */
om_vk_region om_vk_write_blocks(om_vk_work *work);
void om_vk_finish_blocks(om_vk_work *work, om_vk_region written);

/* A dispatch of pack.comp or unpack.comp between the value's two forms. */
om_vk_dispatch om_vk_conversion(const om_value *plain, bool packs, om_vk_region from,
                                om_vk_region to);

#endif
