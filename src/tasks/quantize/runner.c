#include "tasks/quantize/runner.h"

#include "core/memory.h"
#include "graph/context.h"

static void trace(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const om_runner *runner = user;
    om_value *logits =
        om_qnet_forward(ctx, runner->net, inputs[0], runner->count > 1 ? outputs : NULL);
    outputs[runner->count - 1] = logits;
}

om_status om_runner_open(om_runner *runner, const om_qnet *net, bool tapped,
                         const om_device_options *device) {
    int32_t count = tapped ? net->count : 1;
    *runner = (om_runner){net, NULL, om_alloc((size_t)count, sizeof(om_tensor *)), count};
    return runner->outputs ? om_function_create(trace, runner, 1, count, device, &runner->function)
                           : OM_ERROR_MEMORY;
}

/* The function would make row-major ones. A trace of our own gives their shapes. */
static om_status make_outputs(om_runner *runner, const om_tensor *image) {
    om_context ctx = {0};
    om_value *x = om_graph_add_input(&ctx.graph, image);
    om_value **values = om_alloc((size_t)runner->count, sizeof(om_value *));
    om_status status = OM_ERROR_MEMORY;
    if (x && values) {
        trace(&ctx, &x, values, runner);
        status = ctx.status == OM_OK ? OM_OK : OM_FAIL(ctx.status, "%s", ctx.message);
    }
    for (int32_t i = 0; status == OM_OK && i < runner->count; i++) {
        const om_shape *shape = &values[i]->shape;
        status = om_tensor_new_typed(shape, values[i]->dtype, shape->rank == 4 ? OM_NHWC : OM_NCHW,
                                     &runner->outputs[i]);
    }
    om_free(values);
    om_context_clear(&ctx);
    return status;
}

om_status om_runner_run(om_runner *runner, om_tensor *image) {
    OM_TRY(runner->outputs[0] ? OM_OK : make_outputs(runner, image));
    return om_function_run(runner->function, &image, runner->outputs);
}

void om_runner_close(om_runner *runner) {
    om_function_destroy(runner->function);
    for (int32_t i = 0; runner->outputs && i < runner->count; i++) {
        om_tensor_release(runner->outputs[i]);
    }
    om_free(runner->outputs);
    *runner = (om_runner){0};
}
