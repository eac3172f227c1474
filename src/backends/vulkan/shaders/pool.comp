#version 450
#extension GL_GOOGLE_include_directive : require
// Pooling and its derivatives, in NHWC. A thread makes one element.
#include "common.glsl"
#include "window.glsl"

const int MAX = 0, PICK = 1, AVERAGE = 2, SCATTER = 3, SPREAD = 4;
CONSTANT(1, KIND);
INPUT(0, float, seed);
INPUT(1, float, image);
OUTPUT(2, float, result);

int index_of(int n, ivec2 place, ivec2 size, int c) {
    return ((n * size.x + place.x) * size.y + place.y) * channels + c;
}

struct summary {
    float largest, sum, divisor;
    int largest_at;
};

summary summarize(int n, ivec2 pooled, int c) {
    summary found = summary(-INFINITY, 0.0, 0.0, -1);
    for (int r = 0; r < taps.x; r++) {
        for (int s = 0; s < taps.y; s++) {
            ivec2 place = tap_place(pooled, r, s);
            found.divisor += float(inside(place - counted_from, counted_to - counted_from));
            if (KIND != SPREAD && inside(place, image_size)) {
                int index = index_of(n, place, image_size, c);
                float value = image[index];
                found.sum += value;
                if (found.largest_at < 0 || value > found.largest || isnan(value)) {
                    found.largest = value;
                    found.largest_at = index;
                }
            }
        }
    }
    found.divisor = max(found.divisor, 1.0);
    return found;
}

// Of the windows whose span holds a place, only those with a tap on it count.
float unpooled(int n, ivec2 place, int c) {
    ivec2 shifted = place + pad_before;
    ivec2 first = (max(shifted - (taps - 1) * dilation, 0) + stride - 1) / stride;
    ivec2 last = min(shifted / stride, pooled_size - 1);
    float sum = 0.0;
    for (int y = first.x; y <= last.x; y++) {
        for (int x = first.y; x <= last.y; x++) {
            if ((shifted - ivec2(y, x) * stride) % dilation == ivec2(0)) {
                summary found = summarize(n, ivec2(y, x), c);
                float value = seed[index_of(n, ivec2(y, x), pooled_size, c)];
                sum += KIND == SPREAD ? value / found.divisor
                       : found.largest_at == thread_index() ? value : 0.0;
            }
        }
    }
    return sum;
}

void main() {
    ivec2 size = KIND >= SCATTER ? image_size : pooled_size;
    int n = thread_index();
    int c = take(n, channels);
    int x = take(n, size.y);
    int y = take(n, size.x);
    if (n >= images) {
        return;
    }
    if (KIND >= SCATTER) {
        result[thread_index()] = unpooled(n, ivec2(y, x), c);
        return;
    }
    summary found = summarize(n, ivec2(y, x), c);
    result[thread_index()] = KIND == MAX ? found.largest
                             : KIND == AVERAGE ? found.sum / found.divisor
                             : found.largest_at < 0 ? 0.0 : seed[found.largest_at];
}
