// A convolution's sizes, in the order of om_vk_geometry. Images are NHWC, or in blocks.
CONSTANT(12, IMAGES);
CONSTANT(13, GROUPS);
CONSTANT(14, GROUP_INPUTS);
CONSTANT(15, GROUP_OUTPUTS);
#define DECLARE_AXIS(id, A) \
    CONSTANT(id, INPUTS_##A); \
    CONSTANT(id + 1, OUTPUTS_##A); \
    CONSTANT(id + 2, TAPS_##A); \
    CONSTANT(id + 3, STRIDE_##A); \
    CONSTANT(id + 4, DILATION_##A); \
    CONSTANT(id + 5, ORIGIN_##A); \
    CONSTANT(id + 6, RESULTS_##A); \
    CONSTANT(id + 7, FIRST_##A); \
    CONSTANT(id + 8, APART_##A);
DECLARE_AXIS(16, Y)
DECLARE_AXIS(25, X)
const int INPUT_CHANNELS = GROUPS * GROUP_INPUTS;
const int OUTPUT_CHANNELS = GROUPS * GROUP_OUTPUTS;

// glslang 12 miscompiles && between specialization constants, unless they pass through variables.
bool reads_rows() {
    ivec2 one = ivec2(TAPS_Y * TAPS_X, STRIDE_Y * STRIDE_X);
    ivec4 zero = ivec4(ORIGIN_Y, ORIGIN_X, INPUTS_Y - OUTPUTS_Y, INPUTS_X - OUTPUTS_X);
    return one == ivec2(1) && zero == ivec4(0);
}

// The input pixel under one tap of an output; -1 in the padding.
int input_pixel(int output_pixel, int tap) {
    if (reads_rows()) {
        return output_pixel;
    }
    int x = take(output_pixel, OUTPUTS_X) * STRIDE_X + take(tap, max(1, TAPS_X)) * DILATION_X;
    int y = take(output_pixel, OUTPUTS_Y) * STRIDE_Y + tap * DILATION_Y;
    x += ORIGIN_X;
    y += ORIGIN_Y;
    bool inside = within(y, INPUTS_Y) && within(x, INPUTS_X);
    return inside ? (output_pixel * INPUTS_Y + y) * INPUTS_X + x : -1;
}
