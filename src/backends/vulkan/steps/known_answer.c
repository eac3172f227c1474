/* Drivers have bugs, so each variant of a product first runs a small convolution, or its filter
 * gradient, whose answer the host works out. The numbers are small and whole, so even f16 is exact.
 */
#include "backends/vulkan/program.h"
#include "backends/vulkan/steps/search.h"
#include "core/memory.h"
#include "core/random.h"
#include "ops/integer.h"

/* Past one tile of rows, and ragged in every direction. */
enum { HEIGHT = 11, WIDTH = 13, INPUTS = 16, OUTPUTS = 132, TAPS = 9, INPUT_ZERO = 3 };
enum { IMAGE, FILTER, RESULT, SCALE, OFFSET, VALUES };

typedef struct sample {
    om_graph graph;
    om_node node;
    om_value values[VALUES];
    om_tensor tensors[VALUES];
    om_address addresses[VALUES];
    om_qconv_attrs attrs;
    int answer;                                  /* The value that the node makes. */
    float data[VALUES][OUTPUTS * INPUTS * TAPS]; /* The filter is the largest. */
    int32_t sums[OUTPUTS * INPUTS * TAPS];
} sample;

static void add_value(sample *own, int index, om_shape shape, om_dtype dtype) {
    om_tensor *tensor = &own->tensors[index];
    om_layout layout = index == IMAGE || index == RESULT ? OM_NHWC : OM_NCHW;
    tensor->shape = shape;
    tensor->data = own->data[index];
    own->values[index] = (om_value){.shape = shape,
                                    .dtype = dtype,
                                    .layout = layout,
                                    .graph = &own->graph,
                                    .index = index,
                                    .tensor = index == own->answer ? NULL : tensor};
    own->addresses[index] = (om_address){OM_IN_TENSOR, 0, tensor};
    for (int64_t i = 0; i < om_shape_count(&shape); i++) {
        uint64_t bits = om_random_bits((uint64_t)index, (uint64_t)i);
        double number = om_dtype_is_byte(dtype) ? (double)(bits % 256) + om_lowest_byte(dtype)
                                                : (double)(bits % 9) - 4;
        om_set_number(tensor->data, dtype, i,
                      index == SCALE    ? 1e-3 * number
                      : index == OFFSET ? 128 + number / 8
                                        : number);
    }
}

static void set_up(sample *own, const om_op *op) {
    bool in_bytes = op == &om_op_qconv;
    const om_window_axis axis = {3, 1, 1, 1, 1};
    own->answer = op == &om_op_conv2d_filter_grad ? FILTER : RESULT;
    own->attrs = (om_qconv_attrs){
        {.window = {2, {axis, axis}}, .groups = 1}, {.high = UINT8_MAX}, INPUT_ZERO};
    add_value(own, IMAGE, OM_SHAPE(1, INPUTS, HEIGHT, WIDTH), in_bytes ? OM_U8 : OM_F32);
    add_value(own, FILTER, OM_SHAPE(OUTPUTS, INPUTS, 3, 3), in_bytes ? OM_I8 : OM_F32);
    add_value(own, RESULT, OM_SHAPE(1, OUTPUTS, HEIGHT, WIDTH), in_bytes ? OM_U8 : OM_F32);
    add_value(own, SCALE, OM_SHAPE(OUTPUTS), OM_F32);
    add_value(own, OFFSET, OM_SHAPE(OUTPUTS), OM_F32);
    om_value *values = own->values;
    own->node =
        (om_node){.op = op,
                  .attrs = &own->attrs,
                  .out = &values[own->answer],
                  .in = {&values[IMAGE], &values[FILTER + RESULT - own->answer],
                         in_bytes ? &values[SCALE] : NULL, in_bytes ? &values[OFFSET] : NULL}};
}

static int32_t number_at(const sample *own, int value, int64_t index) {
    om_dtype dtype = own->values[value].dtype;
    return (int32_t)om_number_at(own->data[value], dtype, index) -
           (dtype == OM_U8 ? INPUT_ZERO : 0);
}

static void work_out(sample *own) {
    int other = FILTER + RESULT - own->answer;
    for (int64_t at[VALUES] = {0}; at[RESULT] < (int64_t)HEIGHT * WIDTH * OUTPUTS; at[RESULT]++) {
        for (int64_t k = 0; k < (int64_t)INPUTS * TAPS; k++) {
            int64_t y = at[RESULT] / OUTPUTS / WIDTH + k % TAPS / 3 - 1;
            int64_t x = at[RESULT] / OUTPUTS % WIDTH + k % 3 - 1;
            at[FILTER] = at[RESULT] % OUTPUTS * INPUTS * TAPS + k;
            if (y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH) {
                own->sums[at[own->answer]] +=
                    number_at(own, IMAGE, (y * WIDTH + x) * INPUTS + k / TAPS) *
                    number_at(own, other, at[other]);
            }
        }
    }
}

static bool agrees(const sample *own) {
    const om_value *answer = &own->values[own->answer];
    bool same = true;
    for (int64_t i = 0; i < om_shape_count(&answer->shape); i++) {
        double expected = own->sums[i];
        if (answer->dtype == OM_U8) {
            float t =
                om_qconv_value(&own->attrs.finish, own->sums[i], own->data[SCALE][i % OUTPUTS],
                               own->data[OFFSET][i % OUTPUTS], 0);
            expected = om_round_to_byte(t, 0, UINT8_MAX);
        }
        same = same && fabs(om_number_at(own->data[own->answer], answer->dtype, i) - expected) <
                           0.01; /* For Winograd. */
    }
    return same;
}

static om_status run_sample(om_vk_work work, const om_vk_family *family, om_vk_choice choice,
                            sample *own) {
    om_program *program = NULL;
    work.node = &own->node;
    family->build_sample(&work, choice);
    om_status status = work.status == OM_OK ? om_vk_link(work.gpu, (om_vk_work *[]){&work}, 1,
                                                         own->addresses, 0, &program)
                                            : work.status;
    status = status == OM_OK ? om_vk_run(program, NULL, NULL, NULL) : status;
    om_vk_unlink(program);
    om_vk_work_clear(&work);
    return status;
}

om_status om_vk_gives_known_answer(const om_vk_work *like, const om_vk_family *family,
                                   om_vk_choice choice, bool *gives) {
    sample *own = om_alloc(1, sizeof *own);
    if (!own) {
        return OM_ERROR_MEMORY;
    }
    set_up(own, family->sample_op);
    work_out(own);
    om_vk_work work = {.gpu = like->gpu, .precision = like->precision, .threads = like->threads};
    om_status status = OM_OK;
    *gives = true;
    for (choice.spread = 0; status == OM_OK && *gives && choice.spread < 2; choice.spread++) {
        status = run_sample(work, family, choice, own);
        *gives = status == OM_OK && agrees(own);
    }
    om_free(own);
    return status;
}
