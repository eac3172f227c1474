/* The embedded shaders. */
#ifndef OM_BACKENDS_VULKAN_SHADERS_H
#define OM_BACKENDS_VULKAN_SHADERS_H

#include <stddef.h>
#include <stdint.h>

/* Each with its counts of inputs and of outputs. */
#define OM_VK_SHADERS(X)                                                                           \
    X(advance, 1, 1)                                                                               \
    X(byte_pool, 2, 1)                                                                             \
    X(bytewise, 2, 1)                                                                              \
    X(cast, 1, 1)                                                                                  \
    X(conv, 5, 1)                                                                                  \
    X(conv_matrices, 5, 1)                                                                         \
    X(copy, 1, 1)                                                                                  \
    X(depthwise, 5, 1)                                                                             \
    X(depthwise_grad, 2, 1)                                                                        \
    X(dropout, 2, 1)                                                                               \
    X(filter_grad, 2, 1)                                                                           \
    X(integer_conv, 4, 1)                                                                          \
    X(integer_conv_dot, 4, 1)                                                                      \
    X(integer_depthwise, 4, 1)                                                                     \
    X(loop, 12, 4)                                                                                 \
    X(matmul, 3, 1)                                                                                \
    X(move, 2, 1)                                                                                  \
    X(one_hot, 1, 1)                                                                               \
    X(pack, 3, 1)                                                                                  \
    X(pack_filter, 1, 1)                                                                           \
    X(pool, 2, 1)                                                                                  \
    X(resample, 2, 1)                                                                              \
    X(small_loop, 5, 3)                                                                            \
    X(softmax, 1, 1)                                                                               \
    X(take, 2, 1)                                                                                  \
    X(totals, 1, 1)                                                                                \
    X(unpack, 3, 1)                                                                                \
    X(winograd_input, 1, 1)                                                                        \
    X(winograd_output, 5, 1)

typedef struct om_vk_shader {
    const uint32_t *code;
    size_t bytes;
    int inputs, outputs;
} om_vk_shader;

#define OM_VK_DECLARE_SHADER(name, inputs, outputs) extern const om_vk_shader om_vk_##name##_shader;
OM_VK_SHADERS(OM_VK_DECLARE_SHADER)

/* Changes whenever any shader does. */
uint64_t om_vk_shaders_hash(void);

/* Not for adversaries. */
uint64_t om_vk_hash(uint64_t seed, const void *bytes, size_t length);

#endif
