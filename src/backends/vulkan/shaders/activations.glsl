// The ramps, which pass NaN on. min and max may not.
vec4 relu(vec4 x) {
    return mix(x, vec4(0), lessThan(x, vec4(0)));
}

vec4 relu6(vec4 x) {
    return mix(relu(x), vec4(6), greaterThan(x, vec4(6)));
}

vec4 hard_sigmoid(vec4 x) {
    return relu6(x + 3.0) * (1.0 / 6.0);
}

// kind is an om_activation.
vec4 activated(int kind, vec4 x) {
    switch (kind) {
    case 1: return relu(x);
    case 2: return relu6(x);
    case 3: return hard_sigmoid(x);
    case 4: return x * hard_sigmoid(x);
    case 5: return x / (1.0 + exp(-x));
    }
    return x;
}
