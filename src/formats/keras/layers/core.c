#include "formats/keras/layers/layers.h"

#include "formats/keras/nodes.h"

om_keras_value om_keras_project(om_onnx_builder *builder, om_keras_value x, const char *kernel,
                                const char *bias, int64_t units) {
    int leading = x.shape.rank - 1;
    om_keras_value rows = om_keras_fold(builder, x, leading);
    rows.name = om_onnx_add(builder, "Gemm", OM_WORDS(rows.name, kernel, *bias ? bias : NULL),
                            OM_ONNX_ATTRIBUTES(OM_ONNX_INT("transB", 1)));
    rows.shape.dims[1] = units;
    return om_keras_unfold(builder, rows, x, leading);
}

static void dense(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    if (!OM_KERAS_REQUIRE(call->builder, x.shape.rank > 1, "its input has no features")) {
        return;
    }
    int64_t units = om_keras_count(call, "units", 0), depth = x.shape.dims[x.shape.rank - 1];
    const char *kernel =
        om_keras_kernel(call, "kernel", OM_SHAPE(depth, units), OM_SHAPE(units, depth));
    const char *bias = om_keras_vector(call, "bias", units);
    om_keras_value y = om_keras_project(call->builder, x, kernel, bias, units);
    om_keras_return(call, om_keras_activate(call, "activation", y));
}

static om_keras_value differs(om_onnx_builder *builder, om_keras_value x, om_keras_value y) {
    return om_keras_unary(builder, "Not", om_keras_binary(builder, "Equal", x, y));
}

static void embedding(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value ids = om_keras_plain(builder, call->inputs.items[0]), mask = {0};
    ids = om_keras_cast(builder, ids, OM_ONNX(INT64));
    int64_t count = om_keras_count(call, "input_dim", 0);
    om_shape shape = OM_SHAPE(count, om_keras_count(call, "output_dim", 0));
    om_keras_value table = om_keras_weight(call, "embeddings", shape, shape);
    om_keras_value y = {OM_KERAS_NODE(builder, "Gather", table.name, ids.name), OM_ONNX(FLOAT),
                        .shape = ids.shape};
    y.shape.dims[y.shape.rank++] = shape.dims[1];
    if (om_keras_flag(call, "mask_zero", false)) {
        om_keras_value zero = {om_onnx_add_ints(builder, 1, &(int64_t){0}), ids.type,
                               .shape = OM_SHAPE(1)};
        mask = differs(builder, ids, zero);
    }
    om_keras_return_masked(call, y, mask);
}

static void masking(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0];
    om_keras_value blank = om_keras_scalar(builder, om_keras_number(call, "mask_value", 0));
    om_keras_value mask =
        om_keras_any(builder, differs(builder, x, blank), om_keras_last_axis(x), false);
    om_keras_value kept = om_keras_unsqueeze(builder, mask, mask.shape.rank);
    om_keras_return_masked(call, om_keras_where(builder, kept, x, om_keras_scalar(builder, 0)),
                           mask);
}

static void rescaling(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    for (int step = 0; step < 2; step++) {
        const json_t *numbers = om_keras_get(call->layer->config, step ? "offset" : "scale");
        if (numbers && !(json_is_number(numbers) && json_number_value(numbers) == 1 - step)) {
            x = om_keras_binary(call->builder, step ? "Add" : "Mul", x,
                                om_keras_constant(call->translation, numbers));
        }
    }
    om_keras_return(call, x);
}

static void identity(om_keras_call *call) {
    om_keras_return(call, call->inputs.items[0]);
}

bool om_keras_is_input(const om_keras_layer *layer) {
    return om_is_one_of(layer->kind->name, OM_WORDS("InputLayer"));
}

static const om_keras_variable dense_variables[] = {
    {.role = "kernel"}, {"bias", .exists = om_keras_uses_bias}, {0}};
static const om_keras_variable embedding_variables[] = {{.role = "embeddings"}, {0}};
static const char *const only_dense_inputs[] = {"sparse", "ragged", NULL};

#define PASSES_THROUGH(name)                                                                       \
    { name, identity, .keeps_mask = true, .takes_integers = true }

const om_keras_kind om_keras_core_kinds[] = {
    {"InputLayer", identity, .keeps_mask = true, .takes_integers = true,
     .refused = only_dense_inputs},
    {"Dense", dense, .keeps_mask = true, .variables = dense_variables},
    {"Embedding", embedding, .takes_integers = true, .variables = embedding_variables},
    {"Masking", .translate = masking},
    {"Rescaling", rescaling, .keeps_mask = true},
    PASSES_THROUGH("Identity"),
    PASSES_THROUGH("Dropout"),
    PASSES_THROUGH("SpatialDropout1D"),
    PASSES_THROUGH("SpatialDropout2D"),
    PASSES_THROUGH("SpatialDropout3D"),
    PASSES_THROUGH("AlphaDropout"),
    PASSES_THROUGH("GaussianDropout"),
    PASSES_THROUGH("GaussianNoise"),
    PASSES_THROUGH("ActivityRegularization"),
    PASSES_THROUGH("RandomBrightness"),
    PASSES_THROUGH("RandomContrast"),
    PASSES_THROUGH("RandomFlip"),
    PASSES_THROUGH("RandomRotation"),
    PASSES_THROUGH("RandomTranslation"),
    PASSES_THROUGH("RandomZoom"),
    {0}};
