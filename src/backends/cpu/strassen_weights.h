/* Weights for Strassen's algorithm.
 *
 * It adds row k to row k + depth / 2, and a strip's left panel to its right one, so the larger of a
 * pair would drown the smaller in rounding error. Each pair is therefore first brought to the same
 * magnitude by a power of two, which the activations' sums and the results undo exactly. */
#ifndef OM_BACKENDS_CPU_STRASSEN_WEIGHTS_H
#define OM_BACKENDS_CPU_STRASSEN_WEIGHTS_H

#include "backends/cpu/product.h"

/* The power of two nearest to second / first, within limits that leave room in a float's range. */
float om_strassen_ratio(float first, float second);

/* A balance is a ratio for each pair of a matrix's rows, and then each row's magnitude. This fills
 * in the ratios. */
void om_strassen_balance(const om_product *product, float *balance);

/* Makes a strip from two panels [depth, panel], one after the other: the weights of each stage, and
 * then a row that scales the right panel's results. */
void om_strassen_pack_strip(const om_product *product, const float *balance, const float *panels,
                            float *strip);

#endif
