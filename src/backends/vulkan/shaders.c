#include "backends/vulkan/shaders.h"

#include "core/random.h"

#include <shader_code.h>
#include <string.h>

#ifndef OM_VK_HAS_MATRICES /* Then no device offers them. */
#define om_vk_code_conv_matrices om_vk_code_conv
#endif

#define DEFINE(name, inputs, outputs)                                                              \
    const om_vk_shader om_vk_##name##_shader = {om_vk_code_##name, sizeof om_vk_code_##name,       \
                                                inputs, outputs};
OM_VK_SHADERS(DEFINE)

uint64_t om_vk_hash(uint64_t seed, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i += sizeof seed) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + i, length - i < sizeof word ? length - i : sizeof word);
        seed = om_random_bits(seed ^ word, length);
    }
    return seed;
}

uint64_t om_vk_shaders_hash(void) {
    uint64_t hash = 0;
#define ADD(name, inputs, outputs)                                                                 \
    hash = om_vk_hash(hash, om_vk_code_##name, sizeof om_vk_code_##name);
    OM_VK_SHADERS(ADD)
    return hash;
}
