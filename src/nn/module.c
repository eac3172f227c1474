/* The tree of modules: building it, and finding things in it. */
#include "nn/module.h"

#include "core/memory.h"
#include "core/options.h"

#include <stdio.h>

OM_ENDS_WITH(om_module_options, reserved);

enum { MAX_NAME_BYTES = 255, MAX_DEPTH = 64 };

om_status om_module_new(const om_parameter_source *source, om_module **root) {
    om_module *made = om_alloc(1, sizeof *made);
    om_module_tree *tree = om_alloc(1, sizeof *tree);
    char *name = om_string_copy("");
    if (!made || !tree || !name) {
        om_free(name);
        om_free(tree);
        om_free(made);
        *root = NULL;
        return OM_ERROR_MEMORY;
    }
    tree->source = *source;
    tree->root = made;
    *made = (om_module){.tree = tree, .name = name, .forward = om_forward_children};
    *root = made;
    return OM_OK;
}

om_status om_module_finish(om_module **net) {
    (*net)->tree->source.supply = NULL;
    om_status status = om_module_check(*net);
    if (status != OM_OK) {
        om_module_destroy(*net);
        *net = NULL;
    }
    return status;
}

om_status om_module_create(const om_module_options *options, om_module **root) {
    if (!root) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_module_create: root is NULL");
    }
    *root = NULL;
    om_module_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_options_check_reserved(read.reserved));
    if (!om_dtype_is_float(read.dtype)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a module's type is f32 or f64");
    }
    return om_module_new(&(om_parameter_source){.seed = read.seed, .dtype = read.dtype}, root);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void free_subtree(om_module *module) {
    for (int i = 0; i < module->child_count; i++) {
        free_subtree(module->children[i]);
    }
    if (module->owns_user) {
        om_free(module->user);
    }
    om_free(module->children);
    om_free(module->parameters);
    om_free(module->name);
    om_free(module);
}

void om_module_destroy(om_module *root) {
    if (!root || root->parent || root->tree->lent) {
        return;
    }
    for (int i = 0; i < root->parameter_count; i++) {
        om_tensor_release(root->parameters[i]->tensor);
        om_free((char *)root->parameters[i]->name);
        om_free(root->parameters[i]);
    }
    om_free(root->tree);
    free_subtree(root);
}

om_status om_module_status(const om_module *module) {
    return module ? module->tree->status : OM_ERROR_ARGUMENT;
}

const char *om_module_error(const om_module *module) {
    if (!module) {
        return "the module is NULL";
    }
    return om_module_usable(module) ? NULL : module->tree->message;
}

bool om_module_accept(om_module *module, om_status status, const char *subject) {
    if (status != OM_OK && om_module_usable(module)) {
        if (subject && *subject) {
            om_prefix_error(subject);
        }
        if (subject && *module->name) {
            om_prefix_error(module->name);
        }
        module->tree->status = status;
        (void)snprintf(module->tree->message, OM_MESSAGE_BYTES, "%s", om_last_error());
    }
    return status == OM_OK;
}

const char *om_module_relative_name(const om_module *module, const char *name) {
    size_t length = strlen(module->name);
    return name + length + (length && name[length]);
}

/* Searches below top, for a name that starts from top. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static om_module *find_below(const om_module *top, const om_module *module, const char *name) {
    for (int i = 0; i < module->child_count; i++) {
        om_module *child = module->children[i];
        const char *own = om_module_relative_name(top, child->name);
        size_t length = strlen(own);
        if (strncmp(name, own, length) == 0) {
            om_module *found = name[length] ? find_below(top, child, name) : child;
            if (found) {
                return found;
            }
        }
    }
    return NULL;
}

om_module *om_module_child(const om_module *module, const char *name) {
    return module && name ? find_below(module, module, name) : NULL;
}

om_tensor *om_module_tensor(const om_module *module, const char *name) {
    for (int i = 0; module && name && i < module->parameter_count; i++) {
        if (strcmp(om_module_relative_name(module, module->parameters[i]->name), name) == 0) {
            return module->parameters[i]->tensor;
        }
    }
    return NULL;
}

static om_status check_name(const om_module *root, const char *name) {
    if (strlen(name) > MAX_NAME_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "the name %.60s... is past the limit of %d bytes", name,
                       MAX_NAME_BYTES);
    }
    return om_module_child(root, name) || om_module_tensor(root, name)
               ? OM_FAIL(OM_ERROR_ARGUMENT, "the name %s is taken", name)
               : OM_OK;
}

om_module *om_module_seal(om_module *module) {
    if (!om_module_usable(module)) {
        return NULL;
    }
    module->sealed = true;
    return module;
}

char *om_module_claim_name(om_module *module, const char *name) {
    if (module->tree->lent) {
        om_set_error("nothing can be added to a loaded model's module: copy its weights into a "
                     "tree of your own");
        return NULL;
    }
    if (module->sealed || !name || !*name) {
        const char *cause =
            module->sealed ? "nothing can be added to a built-in layer" : "a name is missing";
        om_module_accept(module, OM_FAIL(OM_ERROR_ARGUMENT, "%s", cause), "");
        return NULL;
    }
    char *full = om_string_format("%s%s%s", module->name, *module->name ? "." : "", name);
    if (om_module_accept(module, full ? check_name(module->tree->root, full) : OM_ERROR_MEMORY,
                         NULL)) {
        return full;
    }
    om_free(full);
    return NULL;
}

static om_status append_child(om_module *parent, const om_module *like, om_module **child) {
    if (!like->name) {
        return OM_ERROR_MEMORY;
    }
    if (like->depth > MAX_DEPTH) {
        return OM_FAIL(OM_ERROR_LIMIT, "modules nest past the limit of %d deep", MAX_DEPTH);
    }
    om_module **children = om_with_room(parent->children, parent->child_count, sizeof(om_module *));
    if (!children) {
        return OM_ERROR_MEMORY;
    }
    parent->children = children;
    if (!(*child = om_alloc(1, sizeof **child))) {
        return OM_ERROR_MEMORY;
    }
    **child = *like;
    children[parent->child_count++] = *child;
    return OM_OK;
}

om_module *om_nn_module(om_module *parent, const char *name, om_forward_fn *forward, void *user) {
    if (!om_module_usable(parent)) {
        return NULL;
    }
    if (parent->tree->lent) {
        om_module_claim_name(parent, name); /* For its message. */
        return NULL;
    }
    bool nameless = name && !*name && !parent->sealed;
    om_module like = {
        .tree = parent->tree,
        .parent = parent,
        .name = nameless ? om_string_copy(parent->name) : om_module_claim_name(parent, name),
        .forward = forward ? forward : om_forward_children,
        .user = user,
        .depth = parent->depth + 1,
    };
    om_module *child = NULL;
    if (!om_module_accept(parent, append_child(parent, &like, &child), "")) {
        om_free(like.name);
    }
    return child;
}

om_module *om_module_with_settings(om_module *parent, const char *name, om_forward_fn *forward,
                                   const void *settings, size_t bytes) {
    om_module *module = om_nn_module(parent, name, forward, NULL);
    if (!module) {
        return NULL;
    }
    module->owns_user = true;
    if (!(module->user = om_alloc(1, bytes))) {
        om_module_accept(module, OM_ERROR_MEMORY, "");
        return NULL;
    }
    memcpy(module->user, settings, bytes);
    return module;
}
