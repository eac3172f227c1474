/* What a node knows of its op. */
#ifndef OM_GRAPH_OP_H
#define OM_GRAPH_OP_H

#include "core/shape.h"

#include <ommat/context.h>

/* Ops take at most OM_MAX_OP_INPUTS and have one result. Only fusion makes larger nodes. */
enum { OM_MAX_OP_INPUTS = 8, OM_MAX_NODE_INPUTS = 32, OM_MAX_NODE_OUTPUTS = 12 };

/* Masks of a node's values. */
#define OM_IN(input) (1U << (input))
#define OM_ALL_INPUTS (OM_IN(OM_MAX_OP_INPUTS) - 1)
#define OM_RESULT OM_IN(OM_MAX_OP_INPUTS)

typedef struct om_node om_node;

/* The derivative with respect to one input, written in ops and linear in seed, which is never zero
 * by construction. Returns NULL where the derivative is zero, or if ctx fails. */
typedef om_value *om_rule(om_context *ctx, const om_node *node, int input, om_value *seed);

typedef struct om_op {
    const char *name;
    int required_inputs; /* Later ones may be NULL. */
    /* any_layout: the inputs that may be in either layout, which the result then shares.
     * own_layout: those read in whichever they have. Other inputs must be row-major. */
    unsigned any_layout, own_layout;
    bool row_major_result; /* Whatever any_layout says. */
    size_t attrs_size;     /* Attributes are compared as bytes, so they must have no padding. */
    om_status (*infer)(const om_node *node, om_shape *shape);
    /* NULL if the inputs and the result all have one floating-point type. */
    om_status (*infer_dtype)(const om_node *node, om_dtype *dtype);
    double (*flops)(const om_node *node); /* NULL where they are too few to count. */

    /* Fusion joins the ops that set element or reduction into loops. Each is a code from
     * ops/elementwise.h or ops/reduce.h. scalar gives one element from those of the inputs. */
    int element, reduction;
    double (*scalar)(const double *x);

    /* jvp maps an input's tangent to its term of the result's; vjp maps the result's gradient to
     * the input's. Either may be left out, at some cost: it is the other's transpose. For an
     * elementwise op one rule is both, as the caller broadcasts or sums what it returns. */
    om_rule *jvp, *vjp;
    unsigned flat_inputs; /* Those with a derivative of zero. Integers need no mention. */
    /* For each input, the values whose contents its rules use. A tape keeps no others. */
    unsigned reads[OM_MAX_OP_INPUTS];
} om_op;

/* For infer and infer_dtype. */
om_status om_first_input_shape(const om_node *node, om_shape *shape);
om_status om_first_input_dtype(const om_node *node, om_dtype *dtype);

#endif
