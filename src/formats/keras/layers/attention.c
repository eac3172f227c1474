#include "formats/keras/layers/layers.h"

#include <math.h>

static om_keras_value matmul(om_onnx_builder *builder, om_keras_value x, om_keras_value y) {
    x = om_keras_plain(builder, x);
    y = om_keras_plain(builder, y);
    int last = x.shape.rank - 1;
    int64_t depth = x.shape.dims[last], other = y.shape.dims[last - 1];
    (void)OM_KERAS_REQUIRE(builder, depth == other || depth < 0 || other < 0,
                           "its query, key and value do not fit each other");
    x.shape.dims[last] = y.shape.dims[last];
    return om_keras_like(x, OM_KERAS_NODE(builder, "MatMul", x.name, y.name));
}

static om_keras_value dot_scores(om_onnx_builder *builder, om_keras_value query,
                                 om_keras_value key) {
    int last = key.shape.rank - 1;
    return matmul(builder, query, om_keras_move_axis(builder, key, last, last - 1));
}

/* 0, 1, 2... along one of x's axes. */
static om_keras_value positions(om_onnx_builder *builder, om_keras_value x, int axis) {
    om_keras_sizes length = {0};
    om_keras_take(&length, x, axis, axis + 1);
    const char *end = OM_KERAS_NODE(builder, "Squeeze", om_keras_list(builder, &length));
    const char *zero =
        om_onnx_add_tensor(builder, NULL, OM_ONNX(INT64), &(om_shape){0}, &(int64_t){0});
    const char *one =
        om_onnx_add_tensor(builder, NULL, OM_ONNX(INT64), &(om_shape){0}, &(int64_t){1});
    return (om_keras_value){OM_KERAS_NODE(builder, "Range", zero, end, one), OM_ONNX(INT64),
                            .shape = length.shape};
}

static om_keras_value both(om_onnx_builder *builder, om_keras_value a, om_keras_value b) {
    return a.name && b.name ? om_keras_binary(builder, "And", a, b) : a.name ? a : b;
}

/* [1, queries, keys], or None. */
static om_keras_value causal_mask(om_keras_call *call, om_keras_value scores) {
    om_onnx_builder *builder = call->builder;
    if (!om_keras_is_on(call->arguments, "use_causal_mask", false) &&
        !om_keras_flag(call, "causal", false)) {
        return (om_keras_value){0};
    }
    om_keras_value rows = positions(builder, scores, scores.shape.rank - 2);
    om_keras_value columns = positions(builder, scores, scores.shape.rank - 1);
    rows = om_keras_unsqueeze(builder, om_keras_unsqueeze(builder, rows, 1), 0);
    return om_keras_binary(builder, "GreaterOrEqual", rows, columns);
}

/* A mask of steps, with a new axis before its last, or after. */
static om_keras_value widened(om_onnx_builder *builder, om_keras_value mask, bool after) {
    return mask.name ? om_keras_unsqueeze(builder, mask, mask.shape.rank - !after) : mask;
}

static om_keras_value scaled(om_keras_call *call, om_keras_value x, const char *role,
                             om_shape shape) {
    return om_keras_has_weight(call, role)
               ? om_keras_binary(call->builder, "Mul", x, om_keras_weight(call, role, shape, shape))
               : x;
}

static bool concatenates(const json_t *config) {
    return om_keras_text_is(config, "score_mode", "concat");
}

static om_keras_value score(om_keras_call *call, om_keras_value query, om_keras_value key) {
    om_onnx_builder *builder = call->builder;
    bool is_additive = call->layer->kind->op != NULL;
    int last = query.shape.rank - 1;
    if (!is_additive && om_keras_choice(call, "score_mode", OM_WORDS("dot", "concat")) == 0) {
        return scaled(call, dot_scores(builder, query, key), "scale", (om_shape){0});
    }
    om_keras_value pairs = om_keras_unsqueeze(builder, query, last);
    pairs = om_keras_binary(builder, "Add", pairs, om_keras_unsqueeze(builder, key, last - 1));
    if (is_additive) {
        pairs = om_keras_unary(builder, "Tanh", pairs);
        pairs = scaled(call, pairs, "scale", OM_SHAPE(query.shape.dims[last]));
    } else {
        pairs = om_keras_unary(builder, "Tanh", scaled(call, pairs, "scale", (om_shape){0}));
    }
    pairs = om_keras_reduce(builder, "ReduceSum", pairs, om_keras_last_axis(pairs), false);
    return scaled(call, pairs, "concat_score_weight", (om_shape){0});
}

static bool wants_scores(const om_keras_call *call) {
    return om_keras_is_on(call->arguments, "return_attention_scores", false);
}

static bool check_ranks(om_keras_call *call, om_keras_value query, om_keras_value value,
                        om_keras_value key) {
    int rank = query.shape.rank;
    return OM_KERAS_REQUIRE(
        call->builder, value.name && rank > 2 && value.shape.rank == rank && key.shape.rank == rank,
        "it takes a query and a value, with the same three or more axes");
}

static void attention(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value query = call->inputs.items[0], value = om_keras_argument(call, 1, "value");
    om_keras_value key = call->inputs.count > 2 ? call->inputs.items[2] : value;
    if (!check_ranks(call, query, value, key)) {
        return;
    }
    om_keras_value query_mask = om_keras_mask(call, "mask", 0, query);
    om_keras_value mask = widened(builder, om_keras_mask(call, "mask", 1, value), false);
    om_keras_value scores = score(call, query, key);
    mask = both(builder, mask, causal_mask(call, scores));
    scores = om_keras_softmax(builder, scores, om_keras_last_axis(scores), mask,
                              om_keras_since(call, 3, 16));
    om_keras_value y = matmul(builder, scores, value);
    if (query_mask.name) {
        om_keras_value asked = widened(builder, query_mask, true);
        y = om_keras_where(builder, asked, y, om_keras_scalar(builder, 0));
    }
    om_keras_return_masked(call, y, query_mask);
    if (wants_scores(call)) {
        om_keras_return(call, scores);
    }
}

/* Heads lie as [other axes..., head, all the attended axes in one, depth]. */
typedef struct heads {
    int64_t count;
    int rank, others; /* Of the inputs; and how many of their leading axes are not attended to. */
    int64_t order[OM_MAX_RANK], inverse[OM_MAX_RANK]; /* From [input's axes..., head, depth]. */
} heads;

static heads arrange_heads(om_keras_call *call, om_keras_value query) {
    heads own = {om_keras_count(call, "num_heads", 0), .rank = query.shape.rank};
    unsigned inner = om_keras_last_axis(query) - 2;
    unsigned attended = om_keras_get(call->layer->config, "attention_axes")
                            ? om_keras_axes(call, "attention_axes", query)
                            : inner;
    if (attended & ~inner) {
        om_keras_refuse(call, OM_ERROR_FORMAT, "attention_axes",
                        "must lie between batch and features");
        attended = inner;
    }
    own.others = own.rank - 1 - __builtin_popcount(attended);
    for (int axis = 0, other = 0, next = own.others + 1; axis <= own.rank; axis++) {
        own.inverse[axis] = axis == own.rank || (attended >> axis & 1) ? next++ : other++;
        own.order[own.inverse[axis]] = axis;
    }
    return own;
}

/* parted receives the heads before their attended axes are joined. */
static om_keras_value to_heads(om_keras_call *call, const heads *own, om_keras_value x,
                               const char *const roles[2], int64_t depth, om_keras_value *parted) {
    om_onnx_builder *builder = call->builder;
    int64_t features = x.shape.dims[own->rank - 1], width = own->count * depth;
    const char *kernel = om_keras_kernel(call, roles[0], OM_SHAPE(features, own->count, depth),
                                         OM_SHAPE(width, features));
    const char *bias =
        om_keras_weight(call, roles[1], OM_SHAPE(own->count, depth), OM_SHAPE(width)).name;
    x = om_keras_project(builder, om_keras_cast(builder, x, OM_ONNX(FLOAT)), kernel, bias, width);
    om_keras_sizes apart = {0}, joined = {0};
    om_keras_take(&apart, x, 0, own->rank - 1);
    om_keras_put(&apart, own->count);
    om_keras_put(&apart, depth);
    *parted = x = om_keras_transpose(builder, om_keras_reshape(builder, x, &apart), own->order);
    om_keras_take(&joined, x, 0, own->others + 1);
    om_keras_take_product(&joined, x, own->others + 1, own->rank);
    om_keras_put(&joined, depth);
    return om_keras_reshape(builder, x, &joined);
}

static om_keras_value from_heads(om_keras_call *call, const heads *own, om_keras_value y,
                                 om_keras_value queries, om_keras_value query) {
    om_onnx_builder *builder = call->builder;
    int64_t depth = y.shape.dims[y.shape.rank - 1], width = own->count * depth;
    om_keras_sizes apart = {0}, joined = {0};
    om_keras_take(&apart, queries, 0, own->rank);
    om_keras_put(&apart, depth);
    y = om_keras_transpose(builder, om_keras_reshape(builder, y, &apart), own->inverse);
    om_keras_take(&joined, query, 0, own->rank - 1);
    om_keras_sizes result = joined;
    om_keras_put(&joined, width);

    om_shape features = om_keras_integers(call, "output_shape", 1),
             stored = OM_SHAPE(own->count, depth);
    features = features.rank ? features : OM_SHAPE(query.shape.dims[own->rank - 1]);
    for (int axis = 0; axis < features.rank; axis++) {
        om_keras_put(&result, stored.dims[stored.rank++] = features.dims[axis]);
    }
    int64_t units = om_keras_product(&features, 0, features.rank);
    const char *kernel = om_keras_kernel(call, "output/kernel", stored, OM_SHAPE(units, width));
    const char *bias = om_keras_weight(call, "output/bias", features, OM_SHAPE(units)).name;
    y = om_keras_project(builder, om_keras_reshape(builder, y, &joined), kernel, bias, units);
    return features.rank == 1 ? y : om_keras_reshape(builder, y, &result);
}

static om_keras_value heads_mask(om_keras_call *call, const heads *own, const om_keras_value qvk[3],
                                 om_keras_value scores) {
    static const char *const keywords[] = {"query_mask", "value_mask", "key_mask"};
    om_onnx_builder *builder = call->builder;
    om_keras_value mask = om_keras_mask(call, "attention_mask", 0, (om_keras_value){0});
    if (call->inputs.count > 3) {
        om_keras_fail(builder, OM_ERROR_UNSUPPORTED, "its masks must be given by keyword");
    }
    for (int i = 0; i < 3; i++) {
        mask = both(builder, mask,
                    widened(builder, om_keras_mask(call, keywords[i], 0, qvk[i]), i == 0));
    }
    mask = both(builder, mask, causal_mask(call, scores));
    if (mask.name && own->others != own->rank - 2) {
        om_keras_fail(builder, OM_ERROR_UNSUPPORTED, "a mask over several axes is not supported");
    }
    while (mask.name && mask.shape.rank < scores.shape.rank && om_keras_ok(builder)) {
        mask = om_keras_unsqueeze(builder, mask, mask.shape.rank - 2);
    }
    return mask;
}

/* Since Keras 3.8 the layer takes the masks off its inputs, so a residual sum behind it has none.
 */
static void erase_masks(const om_keras_call *call, const om_keras_value qvk[3]) {
    for (int i = 0; i < 3 && om_keras_since(call, 3, 8); i++) {
        if (qvk[i].mask) {
            qvk[i].mask->name = NULL;
        }
    }
}

static void multi_head(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value query = call->inputs.items[0], value = om_keras_argument(call, 1, "value");
    om_keras_value key = om_keras_argument(call, 2, "key"), queries, keys, values;
    key = key.name ? key : om_keras_like(value, value.name);
    if (!check_ranks(call, query, value, key)) {
        return;
    }
    heads own = arrange_heads(call, query);
    int64_t key_depth = om_keras_count(call, "key_dim", 0);
    int64_t value_depth = om_keras_count(call, "value_dim", key_depth);
    om_keras_value q =
        to_heads(call, &own, query, OM_WORDS("query/kernel", "query/bias"), key_depth, &queries);
    om_keras_value k =
        to_heads(call, &own, key, OM_WORDS("key/kernel", "key/bias"), key_depth, &keys);
    om_keras_value v =
        to_heads(call, &own, value, OM_WORDS("value/kernel", "value/bias"), value_depth, &values);
    q = om_keras_with(builder, "Mul", q, 1 / sqrtf((float)key_depth));
    om_keras_value scores = dot_scores(builder, q, k);
    om_keras_value qvk[] = {query, value, key}, mask = heads_mask(call, &own, qvk, scores);
    /* Only these send Keras 3 through its Softmax layer, which clears a row that is all masked. */
    bool zeroes_masked =
        om_keras_since(call, 3, 10) &&
        (wants_scores(call) || om_keras_flag(call, "dropout", false) || own.rank != 3);
    scores = om_keras_softmax(builder, scores, om_keras_last_axis(scores), mask, zeroes_masked);
    if (!om_keras_ok(builder)) {
        return;
    }
    om_keras_value y = from_heads(call, &own, matmul(builder, scores, v), queries, query);
    om_keras_return_masked(call, y, om_keras_mask(call, "query_mask", 0, query));
    erase_masks(call, qvk);
    if (wants_scores(call)) {
        om_keras_sizes sizes = {0};
        om_keras_take(&sizes, queries, 0, own.rank);
        om_keras_take(&sizes, keys, own.others + 1, own.rank);
        om_keras_return(call, om_keras_reshape(builder, scores, &sizes));
    }
}

static bool uses_scale(const json_t *config) {
    return om_keras_is_on(config, "use_scale", false);
}

static const om_keras_variable dot_variables[] = {
    {"scale", .exists = uses_scale}, {"concat_score_weight", .exists = concatenates}, {0}};
static const om_keras_variable additive_variables[] = {{"scale", .exists = uses_scale}, {0}};

#define PROJECTION(name)                                                                           \
    {name "/kernel", .folder = name "_dense"}, {                                                   \
        name "/bias", om_keras_uses_bias, .folder = name "_dense"                                  \
    }

static const om_keras_variable head_variables[] = {
    PROJECTION("query"), PROJECTION("key"), PROJECTION("value"), PROJECTION("output"), {0}};
static const char *const refused[] = {"use_gate", "sliding_window", NULL};

const om_keras_kind om_keras_attention_kinds[] = {
    {"Attention", attention, .variables = dot_variables},
    {"AdditiveAttention", attention, .op = "Add", .variables = additive_variables},
    {"MultiHeadAttention", multi_head, .variables = head_variables, .refused = refused},
    {0}};
