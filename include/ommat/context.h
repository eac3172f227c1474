/** Contexts and values: what ops take and return.
 *
 *  A context either runs each op at once (om_context_create) or records it into a graph (see
 *  function.h), so one C function describes a model for both. The first error sticks to the
 *  context, and later ops return NULL without doing anything: check once, at the end.
 *  A context is for one thread at a time. */
#ifndef OMMAT_CONTEXT_H
#define OMMAT_CONTEXT_H

#include <ommat/device.h>
#include <ommat/tensor.h>

/** Where ops run or are recorded. It holds their values and their first error. */
typedef struct om_context om_context;

/** An op's operand or result. While tracing, it has a shape and a type but no contents. */
typedef struct om_value om_value;

/** Makes a context that runs each op at once. */
OM_API om_status om_context_create(const om_device_options *options, om_context **ctx);

/** Frees a context from om_context_create, and all its values. NULL is allowed. */
OM_API void om_context_destroy(om_context *ctx);

/** The first failure's code, or OM_OK. */
OM_API om_status om_context_status(const om_context *ctx);

/** Explains the first failure, or returns NULL if there was none. */
OM_API const char *om_context_error(const om_context *ctx);

/** Fails ctx, unless it has failed already, from a function, a module or a rule of your own. status
 *  is not OM_OK. Returns NULL. */
OM_API om_value *om_context_raise(om_context *ctx, om_status status, const char *message);

/** Values belong to the innermost open scope, or else to the context. */
OM_API void om_scope_open(om_context *ctx);

/** Frees the innermost scope's values, but for those given to om_keep. */
OM_API void om_scope_close(om_context *ctx);

/** Hands value to the scope around the innermost one, and returns it. */
OM_API om_value *om_keep(om_context *ctx, om_value *value);

/** For a language that counts references: a held value outlives its scope, until it is dropped as
 *  often as it was held. That must be before its context ends. NULL is allowed. */
OM_API om_value *om_value_hold(om_value *value);
OM_API void om_value_drop(om_value *value);

/** Names the ops that follow, for profiles and messages, as a module does. It keeps 47 bytes. */
OM_API void om_context_name_layer(om_context *ctx, const char *name);

/** A value that shares tensor's memory. While the context, or the function being traced, lives,
 *  only om_assign may change that memory; a function then compiles again before its next run. */
OM_API om_value *om_constant(om_context *ctx, om_tensor *tensor);

/** The same for a tensor that changes: a compiled function reads it anew on each run.
 *
 *  Both return one and the same value for a tensor, until it is assigned or its scope closes. So a
 *  tape opened on om_variable(ctx, w) sees every later use of w. */
OM_API om_value *om_variable(om_context *ctx, om_tensor *tensor);

/** Stores value, of tensor's shape and type, in tensor: at once, or on each run of the function
 *  being traced. ctx's earlier values of tensor keep their contents; those of another eager
 *  context do not. No derivative passes. */
OM_API void om_assign(om_context *ctx, om_tensor *tensor, om_value *value);

/** A value of rank 0. */
OM_API om_value *om_scalar(om_context *ctx, om_dtype dtype, double number);

/** A value's element type and shape, which are known while tracing too. */
OM_API om_dtype om_value_dtype(const om_value *value);
OM_API int om_value_rank(const om_value *value);
OM_API const int64_t *om_value_dims(const om_value *value);

/** Copies value into a new tensor of the given layout. Fails while tracing, and returns the
 *  context's error if it has one. */
OM_API om_status om_read(om_context *ctx, om_value *value, om_layout layout, om_tensor **tensor);

/** The same in the layout that value has, and without a copy if an op computed it. The tensor may
 *  outlive ctx. Write to it only once value is gone. */
OM_API om_status om_value_tensor(om_context *ctx, om_value *value, om_tensor **tensor);

#endif
