// Reads windows of floats, by tap and then by channel, from binding 0.
INPUT(0, float, input_floats);
INPUT(0, vec4, input_vectors);

// Four of one group's, from the one at k. Those past the last are zeros.
vec4 window_quad(int group, int output_pixel, int k) {
    vec4 quad = vec4(0);
    FOR(i, GROUP_INPUTS % 4 == 0 ? 1 : 4) {
        int tap = k + i;
        int channel = group * GROUP_INPUTS + take(tap, max(1, GROUP_INPUTS));
        int pixel = input_pixel(output_pixel, tap);
        if (pixel >= 0 && GROUP_INPUTS % 4 == 0) {
            quad = input_vectors[pixel * (INPUT_CHANNELS / 4) + (channel >> 2)];
        } else if (pixel >= 0 && tap < TAPS_Y * TAPS_X) {
            quad[i] = input_floats[pixel * INPUT_CHANNELS + channel];
        }
    }
    return quad;
}
