/* The inside of a module. */
#ifndef OM_NN_MODULE_H
#define OM_NN_MODULE_H

#include "core/error.h"
#include "core/tensor.h"

#include <ommat/module.h>

/* Supplies the parameter with this full name, which must have this shape. The tree takes over the
 * reference. */
typedef om_status om_parameter_fn(const char *name, const om_shape *shape, om_tensor **tensor,
                                  void *user);

/* Where parameters come from: supply, or their initializers if that is NULL. */
typedef struct om_parameter_source {
    om_parameter_fn *supply;
    void *user;
    uint64_t seed;
    om_dtype dtype;
} om_parameter_source;

/* What the modules of a tree share. */
typedef struct om_module_tree {
    om_parameter_source source;
    om_module *root;
    bool lent; /* A model owns it, and relies on its structure. */
    om_status status;
    char message[OM_MESSAGE_BYTES];
} om_module_tree;

struct om_module {
    om_module_tree *tree;
    om_module *parent;
    char *name; /* In full. */
    om_forward_fn *forward;
    void *user;
    bool owns_user;
    bool sealed; /* It finds its parts by position, so it takes no more. */
    int depth, child_count, parameter_count;
    om_module **children;
    om_parameter **parameters; /* In and below it. The root owns them. */
};

om_status om_module_new(const om_parameter_source *source, om_module **root);

/* Ends the building of a tree from om_module_new: what is added later is not its source's to
 * supply. A tree that has failed is destroyed. */
om_status om_module_finish(om_module **net);

static inline bool om_module_usable(const om_module *module) {
    return module && module->tree->status == OM_OK;
}

/* Makes a failure, whose message is set, stick to the tree, under module's name and subject unless
 * that is NULL. Returns whether status is OM_OK. */
bool om_module_accept(om_module *module, om_status status, const char *subject);

/* Passes on the tree's status, with its message as the latest. */
static inline om_status om_module_check(const om_module *module) {
    if (!om_module_usable(module)) {
        om_set_error("%s", om_module_error(module));
    }
    return module ? module->tree->status : OM_ERROR_ARGUMENT;
}

/* Ends the building of a built-in layer. Returns it, or NULL if the tree has failed. */
om_module *om_module_seal(om_module *module);

/* om_nn_module, for a forward whose user is the module's own copy of these bytes. */
om_module *om_module_with_settings(om_module *parent, const char *name, om_forward_fn *forward,
                                   const void *settings, size_t bytes);

/* Lists tensor under a full name, which the caller has checked. Takes over both, even on failure.
 */
om_tensor *om_module_adopt(om_module *module, char *name, om_tensor *tensor,
                           om_parameter_kind kind);

/* A new string: name, below module. Fails the tree and returns NULL if that is taken or too long.
 */
char *om_module_claim_name(om_module *module, const char *name);

/* What module's name and its dot leave of a full name in or below it. */
const char *om_module_relative_name(const om_module *module, const char *name);

/* The elements of its parameters, frozen or not, but not of its buffers. */
int64_t om_module_weight_count(const om_module *module);

/* om_forward, with this function in place of the module's own. */
om_value *om_forward_with(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                          om_forward_fn *forward, void *user);

/* Calls the module's children in order. */
om_forward_fn om_forward_children;

#endif
