/** Matrix products. */
#ifndef OMMAT_OPS_MATMUL_H
#define OMMAT_OPS_MATMUL_H

#include <ommat/context.h>

/** a [..., M, K] times b [..., K, N]. The leading dimensions broadcast. */
OM_API om_value *om_matmul(om_context *ctx, om_value *a, om_value *b);

#endif
