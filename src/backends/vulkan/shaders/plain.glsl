// An image in a layout of users', beside its blocks; and the scales of quantize and dequantize.
CONSTANT(1, CONVERTS);  // The plain side is floats.
CONSTANT(2, IS_SIGNED);
CONSTANT(3, HAS_ZEROS);
layout(push_constant) uniform arguments {
    int images, channels, height, width, channels_last;
    int run_length, scale_count; // As in om_channel_runs.
};
INPUT(0, uint, source);
INPUT(1, float, scales);
INPUT(2, uint, zeros);
OUTPUT(3, uint, result);

int byte_in(uint word, int index) {
    return (IS_SIGNED != 0 ? signed_bytes(word) : unsigned_bytes(word))[index & 3];
}

int scale_index(int index) {
    take(index, run_length);
    return take(index, scale_count);
}

int zero_at(int index) {
    return HAS_ZEROS != 0 ? byte_in(zeros[index >> 2], index) : 0;
}
