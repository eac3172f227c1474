// A pooling window. Its vectors are (y, x).
layout(push_constant) uniform arguments {
    ivec2 image_size, pooled_size, taps, stride, dilation, pad_before;
    ivec2 counted_from, counted_to; // The taps that an average's divisor counts.
    int images, channels, zero, low, high;
    float offset;
};

ivec2 tap_place(ivec2 pooled, int row, int column) {
    return pooled * stride + ivec2(row, column) * dilation - pad_before;
}

bool inside(ivec2 place, ivec2 size) {
    return within(place.x, size.x) && within(place.y, size.y);
}
