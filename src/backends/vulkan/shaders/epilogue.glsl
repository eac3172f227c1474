// From a convolution's sums to its result, at bindings 2 to 5.
#include "activations.glsl"

CONSTANT(34, SCALED);
CONSTANT(35, BIASED);
CONSTANT(36, HAS_RESIDUAL);
CONSTANT(37, ACTIVATION);
INPUT(2, float, scale_floats);
INPUT(2, vec4, scale_vectors);
INPUT(3, float, bias_floats);
INPUT(3, vec4, bias_vectors);
INPUT(4, float, residual_floats);
INPUT(4, vec4, residual_vectors);
OUTPUT(5, float, result_floats);
OUTPUT(5, vec4, result_vectors);

// One phase of an input gradient writes only some of its result's pixels.
int result_pixel(int output_pixel) {
    if (RESULTS_Y == OUTPUTS_Y && RESULTS_X == OUTPUTS_X) {
        return output_pixel;
    }
    int x = FIRST_X + take(output_pixel, OUTPUTS_X) * APART_X;
    int y = FIRST_Y + take(output_pixel, OUTPUTS_Y) * APART_Y;
    return (output_pixel * RESULTS_Y + y) * RESULTS_X + x;
}

void finish_float(int output_pixel, int channel, float sum) {
    int at = result_pixel(output_pixel) * OUTPUT_CHANNELS + channel;
    sum = SCALED != 0 ? sum * scale_floats[channel] : sum;
    sum = BIASED != 0 ? sum + bias_floats[channel] : sum;
    sum = HAS_RESIDUAL != 0 ? sum + residual_floats[at] : sum;
    result_floats[at] = activated(ACTIVATION, vec4(sum)).x;
}

// Up to four channels of one group.
void finish(int output_pixel, int group, int column, vec4 sum) {
    int channel = group * GROUP_OUTPUTS + column;
    if (GROUP_OUTPUTS % 4 != 0) {
        for (int i = 0; i < min(4, GROUP_OUTPUTS - column); i++) {
            finish_float(output_pixel, channel + i, sum[i]);
        }
        return;
    }
    int at = result_pixel(output_pixel) * (OUTPUT_CHANNELS / 4) + (channel >> 2);
    sum = SCALED != 0 ? sum * scale_vectors[channel >> 2] : sum;
    sum = BIASED != 0 ? sum + bias_vectors[channel >> 2] : sum;
    sum = HAS_RESIDUAL != 0 ? sum + residual_vectors[at] : sum;
    result_vectors[at] = activated(ACTIVATION, sum);
}
