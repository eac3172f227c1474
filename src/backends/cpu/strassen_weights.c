#include "backends/cpu/strassen_weights.h"

#include <float.h>
#include <math.h>

enum { WIDEST_PANEL = 64 };

float om_strassen_ratio(float first, float second) {
    const float most = 32;
    float exponent = rintf(log2f(second) - log2f(first));
    return isnan(exponent) ? 1 : ldexpf(1, (int)fmaxf(-most, fminf(exponent, most)));
}

void om_strassen_balance(const om_product *product, float *balance) {
    int64_t half = product->depth / 2;
    const float *magnitudes = balance + half;
    for (int64_t k = 0; k < half; k++) {
        balance[k] = om_strassen_ratio(magnitudes[k], magnitudes[half + k]);
    }
}

/* A column's magnitude is the sum of its shares of the rows. Were it that of its plain weights, one
 * that is tiny in a row that is tiny would be enlarged twice, and drown its partner. */
static void balance_columns(const om_product *product, const float *row_magnitudes,
                            const float *restrict panels, float *restrict scale) {
    int64_t width = product->kernels->panel;
    float left[WIDEST_PANEL] = {0};
    float right[WIDEST_PANEL] = {0};
    for (int64_t k = 0; k < product->depth; k++) {
        float share = 1 / fmaxf(row_magnitudes[k], FLT_MIN);
        for (int64_t j = 0; j < width; j++) {
            left[j] += fabsf(panels[k * width + j]) * share;
            right[j] += fabsf(panels[(product->depth + k) * width + j]) * share;
        }
    }
    for (int64_t j = 0; j < width; j++) {
        scale[j] = om_strassen_ratio(left[j], right[j]);
    }
}

void om_strassen_pack_strip(const om_product *product, const float *balance,
                            const float *restrict panels, float *restrict strip) {
    int64_t width = product->kernels->panel;
    int64_t quarter = product->depth / 2 * width;
    float *scale = strip + OM_STRASSEN_STAGES * quarter;
    balance_columns(product, balance + product->depth / 2, panels, scale);
    float shrink_right[WIDEST_PANEL];
    for (int64_t j = 0; j < width; j++) {
        shrink_right[j] = 1 / scale[j];
    }
    for (int64_t k = 0; k < product->depth / 2; k++) {
        float grow_lower = balance[k];
        float shrink_lower = 1 / grow_lower;
        for (int64_t j = 0; j < width; j++) {
            int64_t i = k * width + j;
            float b11 = panels[i];
            float b21 = panels[quarter + i] * shrink_lower;
            float b12 = panels[2 * quarter + i] * shrink_right[j];
            float b22 = panels[3 * quarter + i] * shrink_right[j] * shrink_lower;
            float r1 = b12 - b11;
            float r2 = b22 - r1;
            /* The second and fifth stages read the activations where they lie, unbalanced. */
            strip[i] = b11;
            strip[quarter + i] = panels[quarter + i];
            strip[2 * quarter + i] = r2;
            strip[3 * quarter + i] = b22 - b12;               /* R3 */
            strip[4 * quarter + i] = (b21 - r2) * grow_lower; /* R4 */
            strip[5 * quarter + i] = r1;
            strip[6 * quarter + i] = b22;
        }
    }
}
