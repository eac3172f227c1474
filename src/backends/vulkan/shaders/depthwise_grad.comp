#version 450
#extension GL_GOOGLE_include_directive : require
// The filter gradient of groups with one input each, in parts for totals.comp. A thread sums one
// weight's over one part of the pixels.
#include "common.glsl"
#include "geometry.glsl"

layout(push_constant) uniform arguments { int parts, part_pixels; };
INPUT(0, float, image);
INPUT(1, float, seed);
OUTPUT(2, vec4, partials);

void main() {
    int part = thread_index();
    int channel = take(part, OUTPUT_CHANNELS);
    int tap = take(part, TAPS_Y * TAPS_X);
    if (part >= parts) {
        return;
    }
    float sum = 0.0;
    int end = min(IMAGES * OUTPUTS_Y * OUTPUTS_X, (part + 1) * part_pixels);
    for (int pixel = part * part_pixels; pixel < end; pixel++) {
        int from = input_pixel(pixel, tap);
        if (from >= 0) {
            sum += image[from * GROUPS + channel / GROUP_OUTPUTS] *
                   seed[pixel * OUTPUT_CHANNELS + channel];
        }
    }
    partials[(part * OUTPUT_CHANNELS + channel) * TAPS_Y * TAPS_X + tap] = vec4(sum, 0, 1, 0);
}
