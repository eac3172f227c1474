/* Usage: out_of_memory_driver MODEL... Loads and runs each while each allocation in turn fails. */
#include "core/error.h"
#include "support/failures.h"
#include "support/tensors.h"

enum { MOST_PORTS = 16, OPEN_SIZE = 4, TRIES = 100 };

static om_status make_input(const om_port_info *port, om_tensor **tensor) {
    int64_t dims[OM_MAX_RANK];
    assert_in_range(port->rank, 0, OM_MAX_RANK);
    for (int axis = 0; axis < port->rank; axis++) {
        dims[axis] = port->dims[axis] < 0 ? OPEN_SIZE : port->dims[axis];
    }
    OM_TRY(om_tensor_create(port->rank, dims, OM_TENSOR(.dtype = port->dtype), tensor));
    for (int64_t i = om_shape_count(&(*tensor)->shape) - 1; i >= 0; i--) {
        om_set_number((*tensor)->data, port->dtype, i, (double)((i + 1) % 3));
    }
    return OM_OK;
}

static om_status run(om_model *model, uint64_t *digest) {
    const om_model_info *info = om_model_describe(model);
    assert_true(info->input_count <= MOST_PORTS && info->output_count <= MOST_PORTS);
    om_tensor *in[MOST_PORTS] = {0};
    om_tensor *out[MOST_PORTS] = {0};
    om_status status = OM_OK;
    for (int i = 0; i < info->input_count && status == OM_OK; i++) {
        status = make_input(om_model_input(model, i), &in[i]);
    }
    status = status ? status : om_model_run(model, info->input_count, in, info->output_count, out);
    for (int i = 0; i < MOST_PORTS; i++) {
        *digest = out[i] ? om_hash_bytes(*digest, out[i]->data, om_tensor_bytes(out[i])) : *digest;
        om_tensor_release(in[i]);
        om_tensor_release(out[i]);
    }
    return status;
}

static om_status load_and_run(void *path, uint64_t *digest) {
    om_model *model = NULL;
    start_failing();
    om_status status = om_model_load(path, OM_MODEL(.device = OM_DEVICE(.threads = 1)), &model);
    status = stop_failing(status == OM_OK ? run(model, digest) : status);
    om_model_destroy(model);
    return status;
}

static void any_allocation_may_fail(void **path) {
    fail_each_allocation(*path, load_and_run, *path, TRIES);
}

int main(int argc, char **argv) {
    int failed = 0;
    for (int i = 1; i < argc; i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(any_allocation_may_fail, argv[i])};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed || argc < 2;
}
