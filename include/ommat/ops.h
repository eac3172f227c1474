/** The ops. Each returns a value that ctx owns. On failure, or if ctx has already failed, it
 *  returns NULL and om_context_error() says why. options may be NULL. */
#ifndef OMMAT_OPS_H
#define OMMAT_OPS_H

#include <ommat/ops/activations.h>
#include <ommat/ops/arithmetic.h>
#include <ommat/ops/convolution.h>
#include <ommat/ops/custom.h>
#include <ommat/ops/losses.h>
#include <ommat/ops/matmul.h>
#include <ommat/ops/movement.h>
#include <ommat/ops/normalization.h>
#include <ommat/ops/pooling.h>
#include <ommat/ops/quantization.h>
#include <ommat/ops/random.h>
#include <ommat/ops/reductions.h>
#include <ommat/ops/scan.h>

#endif
