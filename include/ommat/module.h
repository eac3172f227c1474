/** Modules: trees of layers, which own named parameters.
 *
 *  The first error in building a tree sticks to it, and later calls return NULL without doing
 *  anything: check once, at the end. A finished tree changes only as its tensors are assigned. */
#ifndef OMMAT_MODULE_H
#define OMMAT_MODULE_H

#include <ommat/derivatives.h>

/** A layer, or a tree of them. */
typedef struct om_module om_module;

typedef struct om_module_options {
    size_t size;      /**< Set by OM_MODULE. */
    uint64_t seed;    /**< A parameter's first values depend on this and on its name. */
    om_dtype dtype;   /**< OM_F32 or OM_F64. */
    int32_t reserved; /**< Zero. */
} om_module_options;

#define OM_MODULE(...) (&(om_module_options){.size = sizeof(om_module_options), __VA_ARGS__})

/** Makes the root of a tree. Calling it calls its children in order. */
OM_API om_status om_module_create(const om_module_options *options, om_module **root);

/** Frees a tree, given its root. NULL is allowed. */
OM_API void om_module_destroy(om_module *root);

/** The code of the tree's first failure, or OM_OK. */
OM_API om_status om_module_status(const om_module *module);

/** Explains the tree's first failure, or returns NULL if there was none. */
OM_API const char *om_module_error(const om_module *module);

/** How batch norm and dropout behave in a forward pass. */
typedef enum om_mode {
    OM_EVALUATE = 0, /**< Batch norm uses its running statistics; dropout does nothing. */
    OM_TRAIN = 1,    /**< Batch norm uses the batch's, and updates its own; dropout draws. */
    OM_PROBE = 2,    /**< Batch norm uses the batch's; dropout does nothing; nothing changes. */
} om_mode;

/** Applies module to x, in a scope of its own, under its name. Fails as an op does. */
OM_API om_value *om_forward(om_context *ctx, const om_module *module, om_value *x, om_mode mode);

/** What om_forward does for a module of your own. It reads parameters with om_constant. */
typedef om_value *om_forward_fn(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                                void *user);

/** Adds a child, which the tree owns. If forward is NULL, it calls its own children in order.
 *
 *  A full name joins those from the root with dots, has at most 255 bytes, and is unique. An empty
 *  name adds nothing to those below it. A tree is at most 64 deep. */
OM_API om_module *om_nn_module(om_module *parent, const char *name, om_forward_fn *forward,
                               void *user);

/** How an optimizer treats a tensor. */
typedef enum om_parameter_kind {
    OM_WEIGHT = 0, /**< Trained. */
    OM_BIAS = 1,   /**< Trained, but weight decay can leave it out. A norm's scale is one too. */
    OM_BUFFER = 2, /**< Not trained. */
} om_parameter_kind;

typedef struct om_parameter_options {
    size_t size; /**< Set by OM_PARAMETER. */
    double mean;
    double bound; /**< Above 0: uniform within this distance of the mean. */
    double std;   /**< Above 0: normal. With neither, every element is the mean. */
    om_parameter_kind kind;
    int32_t reserved; /**< Zero. */
} om_parameter_options;

#define OM_PARAMETER(...)                                                                          \
    (&(om_parameter_options){.size = sizeof(om_parameter_options), __VA_ARGS__})

/** Adds a row-major tensor of the tree's type, which the tree owns. */
OM_API om_tensor *om_nn_parameter(om_module *module, const char *name, int rank,
                                  const int64_t *dims, const om_parameter_options *options);

/** Lists a row-major tensor that exists already, such as another tree's, and keeps a reference to
 *  it. So one optimizer or one file can serve several trees. Unless it is an OM_BUFFER, it has the
 *  tree's type. */
OM_API om_tensor *om_nn_share(om_module *module, const char *name, om_tensor *tensor,
                              om_parameter_kind kind);

/** A named tensor of a tree. The tree owns it, and later releases may add fields. */
typedef struct om_parameter {
    const char *name; /**< In full: "layer1.0.bn1.running_mean". */
    om_tensor *tensor;
    om_parameter_kind kind;
    int32_t trainable; /**< Zero for a buffer, or if frozen. */
} om_parameter;

/** The parameters and buffers in and below module, in the order of their making; NULL past the
 *  last. */
OM_API const om_parameter *om_module_parameter(const om_module *module, int index);

/** These find by a name that starts from module, such as "bn1.weight", or return NULL. */
OM_API om_tensor *om_module_tensor(const om_module *module, const char *name);
OM_API om_module *om_module_child(const om_module *module, const char *name);

/** Freezes or thaws the parameters whose names, from module on, match a shell glob: "layer[12].*".
 *  Fails if there are none, and leaves the tree usable. Running statistics follow the mode
 *  alone. */
OM_API om_status om_module_freeze(om_module *module, const char *glob, bool frozen);

/** Counts the trainable parameters. */
OM_API int om_module_trainable_count(const om_module *module);

/** Fills variables with the om_variable of each of those, in order: the inputs for a tape. */
OM_API void om_module_variables(om_context *ctx, const om_module *module, om_value **variables);

#endif
