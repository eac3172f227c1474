/* What a run tells its user of its choices and its data. */
#include "core/memory.h"
#include "tasks/train/run.h"

#include <inttypes.h>
#include <stdarg.h>

enum { NAMES_SHOWN = 5, NAME_BYTES = 80 };

void om_run_note(const om_run *run, const char *format, ...) {
    char message[OM_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (run->options.on_note && message[0]) {
        run->options.on_note(message, run->options.user);
    }
}

static void note_classes(const om_run *run) {
    const om_classifier *model = &run->model->classifier;
    char names[NAMES_SHOWN * (NAME_BYTES + 4)] = "";
    for (int32_t i = 0; i < model->classes && i < NAMES_SHOWN; i++) {
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s\"%.*s\"", i ? ", " : "",
                       NAME_BYTES - 1, model->labels[i]);
    }
    om_run_note(run, "%s with %s head of %d classes: %s%s", model->facts.name,
                run->model->new_head ? "a new" : "its own", model->classes, names,
                model->classes > NAMES_SHOWN ? "..." : "");
}

static void note_validation(const om_run *run) {
    const json_t *inputs = run->state.inputs;
    if (run->held_out && run->validation) {
        om_run_note(run, "%" PRId64 " more are held out of the training data, for validation",
                    om_count_samples(run->validation));
    } else if (run->held_out) {
        om_run_note(run, "there are too few samples to hold any out for validation");
    } else if (json_equal(json_object_get(inputs, "training"),
                          json_object_get(inputs, "validation"))) {
        om_run_note(run, "the validation data is the training data, so its scores say nothing "
                         "about new images");
    }
}

void om_run_announce(const om_run *run) {
    const om_train_settings *settings = &run->state.settings;
    if (run->options.start == OM_START_RESUME) {
        om_run_note(run, "there is no checkpoint yet, so the run starts from the beginning");
    }
    note_classes(run);
    om_run_note(run, "%g epoch%s in batches of %d, at a rate of %g, over %" PRId64 " samples",
                settings->epochs, settings->epochs == 1 ? "" : "s", run->batch_size, settings->rate,
                om_count_samples(run->training));
    note_validation(run);
}

void om_run_note_spread(const om_run *run) {
    const om_spread *spread = &run->state.spread;
    bool sends = spread->ranks > 1;
    int64_t pieces = om_spread_pieces(spread);
    if (pieces > 1) {
        om_run_note(run, "a step's %d samples are %d rank%s x %d pass%s x %s%.0f%s%s",
                    run->batch_size, spread->ranks, sends ? "s" : "", spread->passes,
                    spread->passes > 1 ? "es" : "", run->batch_size % pieces ? "about " : "",
                    run->batch_size / (double)pieces,
                    sends && spread->pools_statistics ? ", with synchronized batch norm" : "",
                    sends && spread->wire == OM_PRECISION_BF16 ? ", sending bf16" : "");
    }
}

om_status om_run_note_unlearnt(om_run *run) {
    const om_classifier *model = &run->model->classifier;
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(run->training, &labels));
    bool *filled = om_alloc((size_t)model->classes, sizeof *filled);
    if (!filled) {
        return OM_ERROR_MEMORY;
    }
    for (int64_t i = 0; i < om_count_samples(run->training); i++) {
        filled[labels->of_sample[i]] |= !om_is_skipped(run->training, i);
    }
    int32_t count = 0;
    const char *name = NULL;
    for (int32_t i = model->classes - 1; i >= 0; i--) {
        count += !filled[i];
        name = filled[i] ? name : model->labels[i];
    }
    om_free(filled);
    if (count > run->unlearnt) {
        om_run_note(run,
                    "the class \"%s\"%s no training samples that can be read, and cannot be learnt",
                    name, count > 1 ? " and others have" : " has");
    }
    run->unlearnt = count;
    return OM_OK;
}
