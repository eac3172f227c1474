/* A model's layers as a tree, the kinds that they are of, and one call of a layer. The first
 * failure sticks to the document; until a layer checks for it, every helper still returns something
 * safe. */
#ifndef OM_FORMATS_KERAS_LAYER_H
#define OM_FORMATS_KERAS_LAYER_H

#include "formats/keras/sizes.h"
#include "formats/keras/translate.h"

enum {
    OM_KERAS_MAX_DEPTH = 16,      /* Of models and wrappers in one another. */
    OM_KERAS_MAX_CALLS = 20000,   /* Of layers, those in nested models too. */
    OM_KERAS_MAX_NAMES = 1 << 19, /* Of the nodes and values that a model becomes. */
    OM_KERAS_MAX_TENSORS = 256,   /* Into or out of one call. */
    OM_KERAS_MAX_SETTING = 1 << 24,
    OM_KERAS_MAX_VARIABLES = 8,
};

typedef struct om_keras_translation {
    om_onnx_builder builder;
    const om_keras_source *source;
    om_onnx_document scratch; /* Owns the layers and the calls. */
    json_t *names;            /* The set of those that weights and ports have. */
    int calls, depth;
} om_keras_translation;

typedef struct om_keras_variable {
    const char *role;
    bool (*exists)(const json_t *config); /* NULL if it always does. */
    bool is_statistic;
    bool is_fixed;      /* Training does not change it. */
    const char *folder; /* The attribute of the layer that holds it, if any. */
} om_keras_variable;

typedef enum om_keras_children {
    OM_KERAS_NO_CHILDREN,
    OM_KERAS_LAYERS,
    OM_KERAS_ONE_LAYER,
    OM_KERAS_TWO_DIRECTIONS,
    OM_KERAS_ONE_CELL,
    OM_KERAS_CELLS,
} om_keras_children;

struct om_keras_call;

typedef struct om_keras_kind {
    const char *name;
    void (*translate)(struct om_keras_call *call);
    int rank;       /* Of the first input. 0 allows any. */
    const char *op; /* Tells apart the kinds that share a function. */
    bool keeps_mask, takes_integers;
    om_keras_children children;
    const om_keras_variable *variables; /* In Keras's order, up to a NULL role. */
    const char *const *refused;         /* Settings that must be off. */
} om_keras_kind;

typedef struct om_keras_member {
    struct om_keras_layer *layer;
    const json_t *entry; /* Has the name and the connections that it has in this parent. */
} om_keras_member;

typedef struct om_keras_layer {
    const om_keras_kind *kind;
    const char *name; /* With its parents', as in "encoder/conv1". */
    const json_t *config;
    bool is_op;
    om_keras_member *members;
    int member_count;
    struct {
        const char *path, *name; /* In the store; and in the graph, once it has been read. */
        om_shape shape;
    } variables[OM_KERAS_MAX_VARIABLES];
    int visit, claimed; /* For walks, since a layer can have several parents. */
} om_keras_layer;

typedef struct om_keras_values {
    om_keras_value *items;
    int count;
} om_keras_values;

typedef struct om_keras_keyword {
    const char *name;
    om_keras_values values;
    const struct om_keras_keyword *next;
} om_keras_keyword;

typedef struct om_keras_call {
    om_keras_translation *translation;
    om_onnx_builder *builder;
    om_keras_layer *layer;
    om_keras_values inputs, outputs; /* There is at least one input. */
    const json_t *arguments;         /* Those given by keyword, */
    const om_keras_keyword *tensors; /* and the tensors among them. */
    bool in_frozen_layer;            /* A model or a wrapper around it is not trainable. */
} om_keras_call;

/* Zeroed, and freed with the translation; or NULL, and then it has failed. */
void *om_keras_alloc(om_keras_translation *translation, size_t count, size_t size);
void om_keras_append(om_keras_translation *translation, om_keras_values *list, om_keras_value x);

/* name, or if that is taken the like of it. */
const char *om_keras_unique(om_keras_translation *translation, const char *name);

/* Checks the inputs, translates the call and checks its outputs. Returns whether all went well. */
bool om_keras_apply(om_keras_call *call);

/* Fails the translation once its graph is too large. Returns whether all is well. */
bool om_keras_has_room(om_onnx_builder *builder);

/* Whether the layer, or one around it, is not trainable. */
bool om_keras_is_frozen(const om_keras_call *call);

/* A call of another layer, with no inputs yet. */
om_keras_call om_keras_inner_call(const om_keras_call *call, om_keras_layer *layer);

void om_keras_return(om_keras_call *call, om_keras_value y);
/* The same with a mask, unless that is None. */
void om_keras_return_masked(om_keras_call *call, om_keras_value y, om_keras_value mask);

om_keras_values om_keras_keyword_values(const om_keras_call *call, const char *keyword);
/* The input at this position, else the first tensor with this keyword, else None. */
om_keras_value om_keras_argument(const om_keras_call *call, int position, const char *keyword);
/* The mask at this position of the keyword's tensors, else the one that came with x, else None. */
om_keras_value om_keras_mask(const om_keras_call *call, const char *keyword, int position,
                             om_keras_value x);

static inline bool om_keras_since(const om_keras_call *call, int major, int minor) {
    return call->translation->source->version >= OM_KERAS_VERSION(major, minor);
}

#endif
