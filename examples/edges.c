/* A network of one's own: finds where an image turns from dark to bright, left to right. */
#include <ommat/ommat.h>
#include <stdio.h>

static void edges(om_context *ctx, om_value *const *in, om_value **out, void *filter) {
    om_value *y = om_conv2d(ctx, in[0], om_constant(ctx, filter), NULL, NULL);
    out[0] = om_relu(ctx, y);
}

int main(void) {
    float weights[] = {-1, 1};
    float pixels[] = {0, 0, 5, 5, 1};
    om_tensor *filter = NULL;
    om_tensor *image = NULL;
    om_tensor *result = NULL;
    om_function *function = NULL;
    bool ok =
        om_tensor_create(4, (int64_t[]){1, 1, 1, 2}, OM_TENSOR(.data = weights), &filter) ==
            OM_OK &&
        om_tensor_create(4, (int64_t[]){1, 1, 1, 5}, OM_TENSOR(.data = pixels), &image) == OM_OK &&
        om_function_create(edges, filter, 1, 1, NULL, &function) == OM_OK &&
        om_function_run(function, &image, &result) == OM_OK;
    if (ok) {
        const float *y = om_tensor_data(result);
        printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    } else {
        fprintf(stderr, "%s\n", om_last_error());
    }
    om_function_destroy(function);
    om_tensor_release(result);
    om_tensor_release(image);
    om_tensor_release(filter);
    return ok ? 0 : 1;
}
