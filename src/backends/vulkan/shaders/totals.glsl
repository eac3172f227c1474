// Running reductions, four side by side. kind is an om_reduction.
const int SUM = 1, MEAN = 2, VARIANCE = 3, MAX = 4;

// For a variance, value is the mean, and spread the sum of squared distances from it.
struct total {
    vec4 value, spread;
    float count;
};

total empty_total(int kind) {
    return total(vec4(kind == MAX ? -INFINITY : 0.0), vec4(0), 0.0);
}

total merged(int kind, total a, total b) {
    float count = a.count + b.count;
    if (kind == VARIANCE) {
        float share = b.count / max(count, 1.0);
        vec4 step = b.value - a.value;
        return total(a.value + step * share, a.spread + b.spread + step * (step * (a.count * share)),
                     count);
    }
    if (kind == MAX) {
        vec4 larger = mix(a.value, b.value, greaterThan(b.value, a.value));
        return total(mix(larger, b.value, isnan(b.value)), vec4(0), count);
    }
    return total(a.value + b.value, vec4(0), count);
}

shared total totals[gl_WorkGroupSize.x];

// Merges the totals of rows threads, a power of two, which are apart threads apart, into row 0's.
total merged_down(int kind, total own, int row, int rows, int apart) {
    for (int reach = rows >> 1; reach > 0; reach >>= 1) {
        barrier();
        totals[THREAD] = own;
        barrier();
        if (row < reach) {
            own = merged(kind, own, totals[THREAD + reach * apart]);
        }
    }
    return own;
}
