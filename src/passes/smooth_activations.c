/* Finding SiLU and GELU among elementwise ops. */
#include "ops/elementwise.h"
#include "passes/patterns.h"

#include <math.h>

/* times * of + plus */
typedef struct line {
    om_value *of;
    double times, plus;
} line;

/* Goes back through one sum, product or quotient with a number. */
static bool step_back(line *so_far) {
    const om_node *node = so_far->of->producer;
    if (!node || (node->op != &om_op_add && node->op != &om_op_mul && node->op != &om_op_div)) {
        return false;
    }
    int side = om_is_one_number(node->in[1]) || node->op == &om_op_div;
    if (!om_is_one_number(node->in[side])) {
        return false;
    }
    double number = om_number_of(node->in[side]);
    if (node->op == &om_op_add) {
        so_far->plus += so_far->times * number;
    } else {
        so_far->times *= node->op == &om_op_mul ? number : 1 / number;
    }
    so_far->of = node->in[!side];
    return true;
}

/* Stops at a value that others read, or after more steps than any spelling has. */
static line line_to(om_value *value, bool may_be_shared) {
    enum { MOST_STEPS = 3 };
    line found = {value, 1, 0};
    int steps = 0;
    while (steps < MOST_STEPS && (found.of->uses == 1 || (may_be_shared && steps == 0)) &&
           step_back(&found)) {
        steps++;
    }
    return found;
}

/* But for the rounding of a constant to f32. */
static bool is_near(double got, double wanted) {
    return fabs(got - wanted) <= 1e-7 * fabs(wanted);
}

/* For factor * x * gate. */
static om_activation kind_of(double factor, line x, line gate) {
    const om_node *curve = gate.of->uses == 1 ? gate.of->producer : NULL;
    if (!curve || x.plus != 0 || x.of->uses != 2 ||
        (curve->op != &om_op_sigmoid && curve->op != &om_op_erf)) {
        return OM_ACTIVATION_NONE;
    }
    line argument = line_to(curve->in[0], false);
    bool is_silu = curve->op == &om_op_sigmoid;
    factor *= x.times;
    bool fits = argument.of == x.of && argument.plus == 0 &&
                is_near(argument.times, is_silu ? 1 : M_SQRT1_2) &&
                is_near(factor * gate.times, is_silu ? 1 : 0.5) &&
                is_near(factor * gate.plus, is_silu ? 0 : 0.5);
    return !fits ? OM_ACTIVATION_NONE : is_silu ? OM_ACTIVATION_SILU : OM_ACTIVATION_GELU;
}

om_activation om_smooth_activation_at(const om_node *node, om_value **input) {
    line whole = line_to(node->out, true);
    const om_node *product =
        (whole.of == node->out ? om_made_by : om_made_once_by)(whole.of, &om_op_mul);
    for (int side = 0; product && whole.plus == 0 && side < 2; side++) {
        line x = line_to(product->in[side], false);
        om_activation kind = kind_of(whole.times, x, line_to(product->in[!side], false));
        if (kind && om_shape_equal(&x.of->shape, &node->out->shape)) {
            *input = x.of;
            return kind;
        }
    }
    return OM_ACTIVATION_NONE;
}
