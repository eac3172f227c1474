#include "runtime/shares.h"

#include "core/pool.h"

/* Each share reads all the weights, so it has more than one image. With several shares a thread,
 * one that falls behind can be helped. */
int64_t om_share_size(const om_function *function, const om_tensor *input) {
    enum { MOST_IMAGES = 4, SHARES_A_THREAD = 4 };
    int64_t threads = function->device.threads;
    int64_t images = function->keeps_images_apart && !function->device.backend->link &&
                             threads > 1 && input->shape.rank
                         ? input->shape.dims[0]
                         : 0;
    for (int64_t size = MOST_IMAGES; size > 1; size /= 2) {
        if (images % size == 0 && images >= size * SHARES_A_THREAD * threads) {
            return size;
        }
    }
    return 0;
}

typedef struct job {
    const om_lease *leases; /* One for each thread. */
    const om_tensor *input, *output;
    int64_t size;
    atomic_bool failed;
} job;

static om_tensor *share_of(const om_tensor *whole, int64_t size, int64_t index, om_tensor *view) {
    *view = (om_tensor){.shape = whole->shape, .dtype = whole->dtype, .layout = whole->layout};
    view->shape.dims[0] = size;
    view->data = (char *)whole->data + (size_t)index * om_tensor_bytes(view);
    return view;
}

static void run_share(void *argument, int64_t index, int thread) {
    job *work = argument;
    om_tensor views[2];
    om_tensor *input = share_of(work->input, work->size, index, &views[0]);
    om_tensor *output = share_of(work->output, work->size, index, &views[1]);
    if (!work->failed && om_lease_run(&work->leases[thread], &input, &output, NULL) != OM_OK) {
        work->failed = true;
    }
}

static bool find_output(const job *work, om_tensor **output) {
    const om_value *result = work->leases[0].plan->graph.outputs[0].value;
    om_shape shape = result->shape;
    shape.dims[0] = work->input->shape.dims[0];
    if (!*output) {
        return om_tensor_new_typed(&shape, result->dtype, OM_NCHW, output) == OM_OK;
    }
    return om_shape_equal(&(*output)->shape, &shape) && (*output)->dtype == result->dtype &&
           !om_tensors_overlap(*output, work->input) && om_tensor_make_writable(*output) == OM_OK;
}

bool om_run_in_shares(om_function *function, om_tensor *const *inputs, om_tensor **output) {
    om_tensor *input = inputs ? inputs[0] : NULL;
    int64_t size = input ? om_share_size(function, input) : 0;
    if (!size) {
        return false;
    }
    int threads = function->device.threads;
    om_lease leases[OM_MAX_THREADS];
    job work = {leases, input, .size = size};
    om_tensor view;
    om_signature signature = {(om_tensor *[]){share_of(input, work.size, 0, &view)}, output, true};
    int leased = 0;
    while (leased < threads &&
           om_plan_cache_lease(&function->plans, &signature, &leases[leased]) == OM_OK) {
        leased++;
    }
    om_tensor *result = *output;
    bool runs = leased && leased == threads && find_output(&work, &result);
    if (runs) {
        work.output = result;
        om_parallel(threads, input->shape.dims[0] / size, run_share, &work);
        om_tensor_renew(result);
    }
    runs = runs && !work.failed;
    if (runs) {
        *output = result;
    } else if (!*output) {
        om_tensor_release(result);
    }
    while (leased) {
        om_plan_cache_return(&function->plans, &leases[--leased]);
    }
    return runs;
}
