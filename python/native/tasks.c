/* Whole jobs on a model and a data set. Each tells a listener of an event's kind and its fields. */
#include "model.h"

static void on_note(const char *message, void *listener) {
    py_tell(listener, "(sO&)", "note", py_string, message);
}

static bool on_progress(const om_task_progress *at, void *listener) {
    return py_tell(listener, "(siiLLddddi)", "progress", at->epoch, at->epochs, (long long)at->done,
                   (long long)at->total, at->loss, at->images_per_second, at->data_wait_share,
                   at->seconds_left, (int)at->evaluating);
}

static void on_epoch(const om_epoch *at, void *listener) {
    py_tell(listener, "(siiddddddd)", "epoch", at->epoch, at->epochs, at->loss, at->top1,
            at->val_loss, at->val_top1, at->rate, at->images_per_second, at->data_wait_share);
}

static void on_layer(const om_quantized_layer *at, void *listener) {
    py_tell(listener, "(sO&sO&ddddi)", "layer", py_string, at->name, at->op, py_string, at->reason,
            at->weight_snr, at->output_snr, at->total_snr, at->scale, at->zero_point);
}

static bool reads_on(const char *activity, int64_t done, int64_t total, void *user) {
    (void)activity, (void)done, (void)total, (void)user;
    return py_tell(Py_None, "");
}

static bool measures_on(const om_curvature_progress *progress, void *user) {
    (void)progress, (void)user;
    return py_tell(Py_None, "");
}

typedef struct job {
    py_model *model;
    py_dataset *data, *validation;
    PyObject *listener;
    om_group *group;
} job;

/* A converter for a tuple of those. The data sets were opened for this job, so need no guard. */
static int read_job(PyObject *tuple, void *into) {
    job *own = into;
    *own = (job){0};
    int spreads = 0;
    int read =
        PyArg_ParseTuple(tuple, "OpO!O!|O!", &own->listener, &spreads, py_model_type, &own->model,
                         py_dataset_type, &own->data, py_dataset_type, &own->validation);
    own->group = spreads ? py_group : NULL;
    return read;
}

static om_dataset *validation_of(const job *own) {
    return own->validation ? own->validation->dataset : NULL;
}

#define RUN(own, exclusive, call)                                                                  \
    do {                                                                                           \
        om_status status = OM_OK;                                                                  \
        if (!PyErr_Occurred() && py_enter(&(own).model->guard, exclusive, "model")) {              \
            py_group_calls += (own).group != NULL;                                                 \
            PY_WITHOUT_GIL(status = (call));                                                       \
            py_leave(&(own).model->guard);                                                         \
        }                                                                                          \
        py_ok(status);                                                                             \
    } while (0)

static PyObject *train(PyObject *module, PyObject *args) {
    (void)module;
    job own;
    const char *folder = NULL;
    om_augmentation a = *OM_AUGMENTATION();
    om_train_options o = *OM_TRAINING(.on_note = on_note, .on_progress = on_progress,
                                      .on_epoch = on_epoch, .augmentation = &a);
    PyObject *given_seed = NULL;
    uint64_t seed = 0;
    py_optional decay, smoothing, holdout;
    if (!PyArg_ParseTuple(args, "O&y(fifffff)OO&O&O&ddiiiiiiii", read_job, &own, &folder,
                          &a.min_crop_area, &a.mirror, &a.rotation, &a.color_jitter, &a.erase,
                          &a.mixup, &a.cutmix, &given_seed, py_optional_number, &decay,
                          py_optional_number, &smoothing, py_optional_number, &holdout, &o.rate,
                          &o.checkpoint_seconds, &o.epochs, &o.batch_size, &o.optimizer, &o.start,
                          &o.keep_statistics, &o.accumulate, &o.sync_batch_norm, &o.wire)) {
        return NULL;
    }
    o.seed = given_seed != Py_None && py_seed(given_seed, &seed) ? &seed : NULL;
    o.weight_decay = decay.given;
    o.label_smoothing = smoothing.given;
    o.holdout = holdout.given;
    o.validation = validation_of(&own);
    o.user = own.listener;
    o.group = own.group;
    RUN(own, true, om_train(own.model->model, own.data->dataset, folder, &o));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *evaluate(PyObject *module, PyObject *args) {
    (void)module;
    job own;
    om_evaluate_options o = *OM_EVALUATION(.on_note = on_note, .on_progress = on_progress);
    om_scores scores = {.size = sizeof scores};
    if (!PyArg_ParseTuple(args, "O&i", read_job, &own, &o.batch_size)) {
        return NULL;
    }
    o.user = own.listener;
    o.group = own.group;
    RUN(own, false, om_evaluate(own.model->model, own.data->dataset, &o, &scores));
    return PyErr_Occurred() ? NULL
                            : Py_BuildValue("(Lddd)", (long long)scores.count, scores.top1,
                                            scores.top5, scores.loss);
}

static PyObject *quantize(PyObject *module, PyObject *args) {
    (void)module;
    job own;
    const char *path = NULL;
    PyObject *keep_float = NULL;
    PyObject *force_int8 = NULL;
    py_optional min_snr;
    om_agreement agreement = {.size = sizeof agreement};
    om_quantize_options o = *OM_QUANTIZATION(.on_note = on_note, .on_progress = reads_on,
                                             .on_layer = on_layer, .agreement = &agreement);
    if (!PyArg_ParseTuple(args, "O&O&OOO&dO&iippp", read_job, &own, py_text, &path, &keep_float,
                          &force_int8, py_optional_number, &min_snr, &o.percentile, py_seed,
                          &o.seed, &o.samples, &o.method, &o.no_bias_correction, &o.no_equalization,
                          &o.full_range)) {
        return NULL;
    }
    o.keep_float = py_texts(keep_float);
    o.force_int8 = o.keep_float ? py_texts(force_int8) : NULL;
    o.min_snr = min_snr.given;
    o.validation = validation_of(&own);
    o.user = own.listener;
    om_model *int8 = NULL;
    RUN(own, false, om_model_quantize(own.model->model, own.data->dataset, path, &o, &int8));
    PyMem_Free((void *)o.force_int8);
    PyMem_Free((void *)o.keep_float);
    return Py_BuildValue("(N(LddL))", py_wrap_model(int8), (long long)agreement.count,
                         agreement.top1, agreement.snr, (long long)agreement.calibrated);
}

static PyObject *bytes_of(const double *numbers, Py_ssize_t count) {
    return PyBytes_FromStringAndSize((const char *)numbers, count * (Py_ssize_t)sizeof *numbers);
}

static PyObject *describe_curvature(const om_curvature_info *info) {
    Py_ssize_t nodes = (Py_ssize_t)info->density_probes * info->density_steps;
    return Py_BuildValue("((NNNN)ddddiLLi)", bytes_of(info->eigenvalues, info->count),
                         bytes_of(info->residuals, info->count), bytes_of(info->nodes, nodes),
                         bytes_of(info->weights, nodes), info->lowest, info->trace,
                         info->trace_error, info->loss, info->converged,
                         (long long)info->parameters, (long long)info->samples, info->products);
}

static PyObject *curvature(PyObject *module, PyObject *args) {
    (void)module;
    job own;
    const char *plot = NULL;
    om_curvature_options o = *OM_CURVATURE(.on_note = on_note, .on_progress = measures_on);
    if (!PyArg_ParseTuple(args, "O&O&O&ldiiiiiiii", read_job, &own, py_text, &plot, py_seed,
                          &o.seed, &o.memory_bytes, &o.tolerance, &o.top, &o.max_steps, &o.probes,
                          &o.density_probes, &o.density_steps, &o.samples, &o.batch_size,
                          &o.mode)) {
        return NULL;
    }
    o.user = own.listener;
    o.group = own.group;
    om_curvature *result = NULL;
    RUN(own, true, om_model_curvature(own.model->model, own.data->dataset, &o, &result));
    bool measured = !PyErr_Occurred() && (!plot || py_ok(om_curvature_plot(result, plot)));
    PyObject *fields = measured ? describe_curvature(om_curvature_describe(result)) : NULL;
    om_curvature_destroy(result);
    return fields;
}

bool py_add_tasks(PyObject *module) {
    static PyMethodDef functions[] = {
        {"train", train, METH_VARARGS, NULL},
        {"evaluate", evaluate, METH_VARARGS, NULL},
        {"quantize", quantize, METH_VARARGS, NULL},
        {"curvature", curvature, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
