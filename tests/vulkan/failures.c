/* A device that runs out of memory, lies, or is lost: stand-ins take the place of its functions. */
#include "backends/vulkan/memo.h"
#include "vulkan/inside.h"

static struct VolkDeviceTable real;
static om_gpu_info real_info;
static int allocations_left, allocated, lies_left;

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *request,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    if (allocations_left-- == 0) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    allocated++;
    return real.vkAllocateMemory(device, request, callbacks, memory);
}

static void release(VkDevice device, VkDeviceMemory memory,
                    const VkAllocationCallbacks *callbacks) {
    allocated -= memory != VK_NULL_HANDLE;
    real.vkFreeMemory(device, memory, callbacks);
}

static void dispatch_or_not(VkCommandBuffer buffer, uint32_t left, uint32_t top, uint32_t front,
                            uint32_t x, uint32_t y, uint32_t z) {
    real.vkCmdDispatchBase(buffer, left, top, front, lies_left-- > 0 ? 0 : x, y, z);
}

static VkResult wait_and_lose(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout) {
    real.vkWaitForFences(device, count, fences, all, timeout);
    return VK_ERROR_DEVICE_LOST;
}

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    *out = om_conv2d(ctx, in[0], random_constant(ctx, &(dice){0}, OM_SHAPE(4, 3, 1, 1), 1, 1), NULL,
                     NULL);
}

static om_status run_once(void) {
    om_tensor *x = random_tensor(&(dice){0}, OM_SHAPE(1, 3, 5, 5), OM_NCHW, 2, 2);
    om_tensor *y = NULL;
    om_function *function = NULL;
    assert_ok(
        om_function_create(trace, NULL, 1, 1, OM_DEVICE(.device = gpu_under_test()), &function));
    om_status status = om_function_run(function, &x, &y);
    assert_true(status == OM_OK ? floats(y)[99] == 6 : !y);
    om_function_destroy(function);
    om_tensor_release(x);
    om_tensor_release(y);
    assert_int_equal(allocated, 0);
    return status;
}

static int install(void **state) {
    om_vk_gpu *gpu = *state = opened_gpu();
    real = gpu->vk;
    real_info = gpu->info;
    allocations_left = -1;
    lies_left = gpu->memo->count = 0;
    gpu->uses_disk = false;
    gpu->vk.vkAllocateMemory = allocate;
    gpu->vk.vkFreeMemory = release;
    gpu->vk.vkCmdDispatchBase = dispatch_or_not;
    return 0;
}

static int restore(void **state) {
    om_vk_gpu *gpu = *state;
    gpu->vk = real;
    gpu->info = real_info;
    gpu->is_lost = false;
    return 0;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    int failures = 0;
    for (allocations_left = 0; run_once() != OM_OK; allocations_left = ++failures) {
        assert_non_null(strstr(om_last_error(), "the GPU ran out of memory"));
    }
    assert_true(failures >= 5);
}

static void a_variant_that_lies_is_passed_over(void **state) {
    om_vk_gpu *gpu = *state;
    lies_left = 2;
    assert_ok(run_once());
    assert_int_equal(gpu->memo->count, 2);
    gpu->memo->count = 0;
    lies_left = INT32_MAX;
    assert_fails(run_once(), OM_ERROR_DEVICE, "gives wrong answers");
}

static void a_lost_device_fails_from_then_on(void **state) {
    om_vk_gpu *gpu = *state;
    assert_ok(run_once());
    gpu->vk.vkWaitForFences = wait_and_lose;
    assert_fails(run_once(), OM_ERROR_DEVICE, "the GPU was lost");
    gpu->vk.vkWaitForFences = real.vkWaitForFences;
    assert_fails(run_once(), OM_ERROR_DEVICE, "the GPU was lost");
}

static void idle_plans_make_room(void **state) {
    (void)state;
    om_function *function = NULL;
    assert_ok(
        om_function_create(trace, NULL, 1, 1, OM_DEVICE(.device = gpu_under_test()), &function));
    for (int64_t batch = 1, held = 0; batch <= 2; batch++) {
        om_tensor *x = zero_tensor(OM_SHAPE(batch, 3, 5, 5), OM_NCHW);
        om_tensor *y = NULL;
        assert_ok(om_function_run(function, &x, &y));
        assert_true(batch == 1 || allocated == held);
        held = allocated;
        allocations_left = 0;
        om_tensor_release(x);
        om_tensor_release(y);
    }
    om_function_destroy(function);
}

static void limits_are_named(void **state) {
    om_vk_gpu *gpu = *state;
    om_vk_gpu was = {.info = gpu->info, .most_allocated = gpu->most_allocated};
    gpu->info.tensor_bytes = 256;
    assert_fails(run_once(), OM_ERROR_LIMIT, "try a smaller batch");
    gpu->info = was.info;
    gpu->most_allocated = 256;
    assert_fails(run_once(), OM_ERROR_MEMORY, "in one piece");
    gpu->most_allocated = was.most_allocated;
    om_context *ctx = NULL;
    assert_fails(om_context_create(OM_DEVICE(.device = "vulkan:99"), &ctx), OM_ERROR_UNSUPPORTED,
                 "no device vulkan:99");
    assert_fails(om_context_create(OM_DEVICE(.device = "vulkan:-1"), &ctx), OM_ERROR_UNSUPPORTED,
                 "vulkan:N");
    assert_fails(om_context_create(
                     OM_DEVICE(.device = gpu_under_test(), .precision = OM_PRECISION_BF16), &ctx),
                 OM_ERROR_UNSUPPORTED, "it has: f32, f16, int8");
}

static void trace_wide_layers(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    dice d = {.seed = 3};
    om_value *filter = random_constant(ctx, &d, OM_SHAPE(30, 600, 3, 3), -0.02F, 0.02F);
    om_value *x = om_relu(ctx, om_conv2d(ctx, in[0], filter, NULL, NULL));
    om_value *weights = random_constant(ctx, &d, OM_SHAPE(11001, 60), -1, 1);
    om_value *bias = random_constant(ctx, &d, OM_SHAPE(11001), -1, 1);
    *out = om_relu(ctx, om_dense(ctx, om_reshape(ctx, x, 2, (int64_t[]){2, 60}), weights, bias));
}

/* The convolution takes 3 parts, and the dense layer 11, which is more than one concat joins. */
static void filters_past_the_limit_are_split(void **state) {
    om_vk_gpu *gpu = *state;
    gpu->info.tensor_bytes = 1 << 18;
    om_tensor *x = random_tensor(&(dice){0}, OM_SHAPE(2, 600, 4, 3), OM_NCHW, -1, 1);
    om_tensor *y[2] = {0};
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        om_function *function = NULL;
        assert_ok(om_function_create(trace_wide_layers, NULL, 1, 1,
                                     OM_DEVICE(.device = on_gpu ? gpu_under_test() : "reference"),
                                     &function));
        assert_ok(om_function_run(function, &x, &y[on_gpu]));
        om_function_destroy(function);
    }
    assert_int_equal(om_tensor_count(y[1]), 2 * 11001);
    for (size_t i = 0; i < om_tensor_count(y[0]); i++) {
        assert_float_equal(floats(y[0])[i], floats(y[1])[i], 1e-4F);
    }
    om_tensor_release(x);
    om_tensor_release(y[0]);
    om_tensor_release(y[1]);
}

static void what_only_the_host_can_do_is_refused(void **state) {
    (void)state;
    om_context *ctx = NULL;
    assert_ok(om_context_create(OM_DEVICE(.device = gpu_under_test()), &ctx));
    assert_null(om_exp(ctx, om_scalar(ctx, OM_F64, 1)));
    assert_non_null(strstr(om_context_error(ctx), "only the reference device has f64"));
    om_context_destroy(ctx);
}

static void trace_sums(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    dice d = {0};
    *out = in[0];
    for (int i = 0; i < 9; i++) {
        *out = om_add(ctx, *out, random_constant(ctx, &d, OM_SHAPE(5), (float)i, (float)i));
    }
}

/* The least that Vulkan promises, and for bindings the least that we ask. */
static void a_small_device_will_do(void **state) {
    om_vk_gpu *gpu = *state;
    VkPhysicalDeviceLimits was = gpu->properties.limits;
    gpu->properties.limits.maxComputeWorkGroupInvocations = 128;
    gpu->properties.limits.maxComputeSharedMemorySize = 16384;
    gpu->properties.limits.maxPerStageDescriptorStorageBuffers = 8;
    assert_ok(run_once());
    om_tensor *x = zero_tensor(OM_SHAPE(2, 5), OM_NCHW);
    om_tensor *y = zero_tensor(x->shape, OM_NCHW);
    run_on_gpu(trace_sums, NULL, 1, &x, OM_PRECISION_DEFAULT, y);
    assert_true(floats(y)[9] == 36);
    gpu->properties.limits = was;
    om_tensor_release(x);
    om_tensor_release(y);
}

#define WITH_STAND_INS(test) cmocka_unit_test_setup_teardown(test, install, restore)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STAND_INS(each_allocation_may_fail),
        WITH_STAND_INS(a_variant_that_lies_is_passed_over),
        WITH_STAND_INS(a_lost_device_fails_from_then_on),
        WITH_STAND_INS(idle_plans_make_room),
        WITH_STAND_INS(limits_are_named),
        WITH_STAND_INS(filters_past_the_limit_are_split),
        cmocka_unit_test(what_only_the_host_can_do_is_refused),
        WITH_STAND_INS(a_small_device_will_do),
    };
    return gpu_under_test() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
