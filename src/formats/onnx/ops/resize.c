/* Resizing, axis by axis. Each output blends a few inputs. Where those are the ones that the
 * resample op would blend, it does the work; otherwise each tap is a take. */
#include "formats/onnx/ops/formulas.h"
#include "ops/resample.h"

enum { NEAREST, LINEAR, CUBIC, BILINEAR };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, CORNERS, ASYMMETRIC, TF_NEAREST, TF_CROP };
enum { HALF_DOWN, HALF_UP, FLOOR, CEILING, BEFORE_OPSET_11 };
enum { MOST_TAPS = 256 };

typedef struct method {
    int mode, coordinates, rounding;
    bool antialiases, excludes_outside;
    double cubic;
} method;

typedef struct stretch {
    int64_t inputs, outputs;
    double scale, start, end; /* The last two, from 0 to 1, are TF_CROP's. */
} stretch;

typedef struct blend {
    int64_t first; /* Taps past an end read the element at that end. */
    int taps;
    double weights[MOST_TAPS];
} blend;

static double source_of(const method *how, const stretch *axis, int64_t output) {
    double at = (double)output;
    double last = (double)axis->inputs - 1;
    double width = axis->scale * (double)axis->inputs;
    double steps = (double)axis->outputs - 1;
    double centred = (at + 0.5) / axis->scale - 0.5;
    switch (how->coordinates) {
    case SYMMETRIC:
        return centred + (double)axis->inputs / 2 * (1 - (double)axis->outputs / width);
    case PYTORCH:
        return axis->outputs > 1 ? centred : 0;
    case CORNERS:
        return steps > 0 ? at * last / steps : 0;
    case ASYMMETRIC:
        return at / axis->scale;
    case TF_NEAREST:
        return centred + 0.5;
    case TF_CROP:
        return steps > 0 ? (axis->start + at * (axis->end - axis->start) / steps) * last
                         : (axis->start + axis->end) * last / 2;
    default:
        return centred;
    }
}

static double sharpness(const method *how, const stretch *axis) {
    return how->antialiases ? fmin(axis->scale, 1) : 1;
}

static int tap_count(const method *how, const stretch *axis) {
    return how->mode == NEAREST ? 1
                                : 2 * (int)fmin(ceil(how->mode / sharpness(how, axis)), MOST_TAPS);
}

static double kernel(const method *how, double distance) {
    double a = how->cubic;
    double x = fabs(distance);
    return how->mode == LINEAR ? fmax(0, 1 - x)
           : x <= 1            ? ((a + 2) * x - (a + 3)) * x * x + 1
           : x < 2             ? ((x - 5) * x + 8) * x * a - 4 * a
                               : 0;
}

static void find_blend(const method *how, const stretch *axis, int64_t output, blend *found) {
    double at = fmin(fmax(source_of(how, axis, output), -1), (double)axis->inputs);
    int taps = found->taps = tap_count(how, axis);
    if (how->mode == NEAREST) {
        at = (float)at; /* Or one that should be whole would fall just short. */
        const double choices[] = {ceil(at - 0.5), floor(at + 0.5), floor(at), ceil(at),
                                  axis->scale < 1 ? ceil(at) : floor(at)};
        found->first = (int64_t)choices[how->rounding];
        found->weights[0] = 1;
        return;
    }
    found->first = (int64_t)floor(at) + 1 - taps / 2;
    double total = 0;
    for (int64_t i = 0, input = found->first; i < taps; i++, input++) {
        bool excluded = how->excludes_outside && (input < 0 || input >= axis->inputs);
        total += found->weights[i] =
            excluded ? 0 : kernel(how, ((double)input - at) * sharpness(how, axis));
    }
    for (int i = 0; total != 0 && i < taps; i++) {
        found->weights[i] /= total;
    }
}

static int64_t input_of(const stretch *axis, const blend *own, int tap) {
    return om_max(0, om_min(own->first + tap, axis->inputs - 1));
}

/* Two neighbours at most are blended, so their centre tells blends apart. */
static bool is_resampling(const method *how, const stretch *axis, om_resampling candidate) {
    om_resample_attrs attrs = {candidate, {{axis->inputs, axis->outputs, 0}}};
    bool same = tap_count(how, axis) <= 2 && how->coordinates != TF_CROP;
    for (int64_t output = 0; same && output < axis->outputs; output++) {
        blend own;
        find_blend(how, axis, output, &own);
        om_sources sources = om_sources_of(&attrs, 0, output);
        double gap = (double)sources.first + sources.weights[1];
        for (int tap = 0; tap < own.taps; tap++) {
            gap -= own.weights[tap] * (double)input_of(axis, &own, tap);
        }
        same = fabs(gap) < 1e-6;
    }
    return same;
}

static om_value *resize_by_taps(om_call *call, const method *how, const stretch *axis, om_value *x,
                                int index) {
    om_context *ctx = call->ctx;
    int taps = tap_count(how, axis);
    int64_t count = axis->outputs;
    om_shape along = om_shape_along(count, index, om_value_rank(x));
    om_tensor *outside = om_call_tensor(call, call->numbers, along);
    om_tensor *inputs[MOST_TAPS];
    om_tensor *weights[MOST_TAPS];
    for (int tap = 0; tap < taps; tap++) {
        inputs[tap] = om_call_tensor(call, OM_I64, OM_SHAPE(count));
        weights[tap] = om_call_tensor(call, call->numbers, along);
    }
    for (int64_t output = 0; om_call_ok(call) && output < count; output++) {
        blend own;
        find_blend(how, axis, output, &own);
        for (int tap = 0; tap < taps; tap++) {
            ((int64_t *)inputs[tap]->data)[output] = input_of(axis, &own, tap);
            om_set_number(weights[tap]->data, call->numbers, output, own.weights[tap]);
        }
        double at = source_of(how, axis, output);
        om_set_number(outside->data, call->numbers, output,
                      at < 0 || at > (double)axis->inputs - 1);
    }
    om_value *sum = NULL;
    for (int tap = 0; tap < taps; tap++) {
        om_value *term = om_take(ctx, x, om_constant(ctx, inputs[tap]), index);
        term = taps > 1 ? om_mul(ctx, term, om_constant(ctx, weights[tap])) : term;
        sum = tap ? om_add(ctx, sum, term) : term;
    }
    if (how->coordinates != TF_CROP) {
        return sum;
    }
    om_value *filler = om_scalar_like(ctx, x, om_call_float(call, "extrapolation_value", 0));
    return om_where(ctx, om_constant(ctx, outside), filler, sum);
}

static method method_of(om_call *call) {
    method how = {
        om_call_choice(call, "mode", OM_WORDS("nearest", "linear", "cubic", "bilinear")),
        om_call_choice(call, "coordinate_transformation_mode",
                       OM_WORDS("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                "tf_crop_and_resize")),
        om_call_choice(call, "nearest_mode",
                       OM_WORDS("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
        om_call_int(call, "antialias", 0),
        om_call_int(call, "exclude_outside", 0),
        om_call_float(call, "cubic_coeff_a", -0.75)};
    how.mode = how.mode == BILINEAR ? LINEAR : how.mode;
    if (om_call_opset(call) < 11) {
        how.coordinates = ASYMMETRIC;
        how.rounding = BEFORE_OPSET_11;
    }
    return how;
}

/* An empty input counts as left out. */
static const om_tensor *list_at(const om_call *call, int input) {
    return om_call_has(call, input) && om_shape_count(&call->in[input].shape)
               ? call->in[input].known
               : NULL;
}

/* Sets each listed axis's scale. Returns the sizes, or NULL if there are scales. */
static const om_tensor *read_scales(om_call *call, const method *how, stretch **listed, int count) {
    bool is_old = om_call_opset(call) < 11;
    const Onnx__AttributeProto *attribute = om_call_attribute(call, "scales");
    const om_tensor *region = how->coordinates == TF_CROP ? list_at(call, 1) : NULL;
    const om_tensor *sizes = list_at(call, 3);
    const om_tensor *given = sizes ? sizes : list_at(call, is_old ? 1 : 2);
    int64_t length = given       ? om_shape_count(&given->shape)
                     : attribute ? (int64_t)attribute->n_floats
                                 : -1;
    if (length != count || (region && om_shape_count(&region->shape) != 2L * count)) {
        om_call_refuse(call, "it needs a scale or a size for each of %d axes", count);
        return NULL;
    }
    for (int i = 0; i < count; i++) {
        double number = given ? om_known_at(given, i) : attribute->floats[i];
        listed[i]->scale = sizes ? number / (double)om_max(1, listed[i]->inputs) : number;
        listed[i]->start = region ? om_known_at(region, i) : 0;
        listed[i]->end = region ? om_known_at(region, count + i) : 1;
    }
    return sizes;
}

static void find_stretches(om_call *call, const method *how, stretch *axes) {
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    const om_shape *shape = &call->in[0].shape;
    om_ints named = om_call_ints(call, OM_NO_INPUT, "axes");
    om_call_axes(call, &named, shape->rank);
    int count = !om_call_ok(call) ? 0 : named.given ? named.count : shape->rank;
    stretch *listed[OM_MAX_RANK] = {0};
    for (int i = 0; i < shape->rank; i++) {
        axes[i] = (stretch){shape->dims[i], shape->dims[i], 1, 0, 1};
    }
    for (int i = 0; i < count; i++) {
        listed[i] = &axes[named.given ? om_call_axis(call, named.at[i], shape->rank) : i];
    }
    bool by_sizes = read_scales(call, how, listed, count);
    int policy = om_call_choice(call, "keep_aspect_ratio_policy",
                                OM_WORDS("stretch", "not_larger", "not_smaller"));
    double common = NAN;
    for (int i = 0; i < count; i++) {
        common = (policy == NOT_LARGER ? fmin : fmax)(common, listed[i]->scale);
    }
    for (int i = 0; i < count; i++) {
        stretch *axis = listed[i];
        axis->scale = by_sizes && policy != STRETCH ? common : axis->scale;
        double outputs = by_sizes ? floor(axis->scale * (double)axis->inputs + 0.5)
                                  : floorf((float)axis->scale * (float)axis->inputs);
        bool fits = axis->scale > 0 && outputs <= 1 << 24;
        if (axis->inputs && (!fits || tap_count(how, axis) > MOST_TAPS)) {
            om_call_refuse(call, "it cannot scale an axis of %" PRId64 " by %g", axis->inputs,
                           axis->scale);
        }
        axis->outputs = fits ? (int64_t)outputs : 0;
    }
}

static bool changes(const stretch *axis) {
    return axis->inputs && (axis->scale != 1 || axis->start != 0 || axis->end != 1);
}

static om_value *resize(om_call *call) {
    static const om_resampling candidates[] = {OM_RESAMPLE_NEAREST, OM_RESAMPLE_LINEAR,
                                               OM_RESAMPLE_LINEAR_CORNERS};
    method how = method_of(call);
    stretch axes[OM_MAX_RANK] = {0};
    find_stretches(call, &how, axes);
    om_shape shape = call->in[0].shape;
    om_value *x = om_call_arg(call, 0);
    bool is_done = false;
    for (size_t i = 0; om_call_ok(call) && !is_done && i < OM_COUNT(candidates); i++) {
        is_done = true;
        for (int axis = 0; axis < shape.rank; axis++) {
            shape.dims[axis] = axes[axis].outputs;
            is_done = is_done &&
                      (!changes(&axes[axis]) || is_resampling(&how, &axes[axis], candidates[i]));
        }
        x = is_done ? om_resample(call->ctx, "Resize", x, candidates[i], &shape, NULL) : x;
    }
    for (int axis = 0; om_call_ok(call) && !is_done && axis < shape.rank; axis++) {
        x = changes(&axes[axis]) ? resize_by_taps(call, &how, &axes[axis], x, axis) : x;
    }
    return om_onnx_is_float(call->in[0].type) ? x : om_round(call->ctx, x);
}

const om_onnx_op om_onnx_resize_ops[] = {
    {"Resize", resize, 1, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     .settings = OM_ALL_INPUTS - OM_IN(0)},
    {"Upsample", resize, 1, 2, "mode scales", .settings = OM_IN(1)},
    {0},
};
