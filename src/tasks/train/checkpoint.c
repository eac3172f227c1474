#include "tasks/train/checkpoint.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/names.h"
#include "formats/json_writer.h"
#include "formats/state.h"
#include "group/group.h"

#include <errno.h>
#include <math.h>

#define VERSION "1"
#define RECORD_KEY "ommat_run"

#define KEY(field)                                                                                 \
    { #field, offsetof(om_epoch, field) }

static const struct {
    const char *key;
    size_t offset;
} figures[] = {KEY(loss),           KEY(top1), KEY(val_loss),
               KEY(val_top1),       KEY(rate), KEY(images_per_second),
               KEY(data_wait_share)};

static double *figure(const om_epoch *record, size_t index) {
    return (double *)((const char *)record + figures[index].offset);
}

json_t *om_epoch_to_json(const om_epoch *epoch) {
    json_t *object = json_pack("{si}", "epoch", epoch->epoch);
    for (size_t i = 0; i < OM_COUNT(figures); i++) {
        if (om_json_set(object, figures[i].key, om_json_figure(*figure(epoch, i))) != OM_OK) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *make_record(const om_train_state *state) {
    const om_train_position *at = &state->position;
    json_t *history = json_array();
    for (int32_t epoch = 0; epoch < at->epoch; epoch++) {
        om_json_append(&history, om_epoch_to_json(&state->history[epoch]));
    }
    return json_pack("{so so sO ss s{si sI sf sf sf sf} so}", "settings",
                     om_settings_to_json(&state->settings), "spread",
                     om_spread_to_json(&state->spread), "inputs", state->inputs, "machine",
                     state->machine, "position", "epoch", at->epoch, "batch", (json_int_t)at->batch,
                     "loss_sum", at->loss_sum, "correct", at->correct, "seconds", at->seconds,
                     "waited_seconds", at->waited_seconds, "history", history);
}

om_status om_checkpoint_write(const om_train_state *state, const om_learner *learner,
                              const char *path) {
    json_t *record = make_record(state);
    char *text = NULL;
    om_status status = record ? om_json_text(record, JSON_COMPACT, &text) : om_json_made(record);
    json_decref(record);
    OM_TRY(status);
    json_t *metadata = json_pack("{ss ss}", OM_CHECKPOINT_KEY, VERSION, RECORD_KEY, text);
    om_free(text);
    OM_TRY(om_json_made(metadata));
    status = om_state_write(learner->net, learner->optimizer, metadata, path);
    json_decref(metadata);
    return status;
}

static om_status damaged(const char *part) {
    return OM_FAIL(OM_ERROR_FORMAT, "the checkpoint's %s is damaged", part);
}

static om_status open_file(const char *path, om_checkpoint *checkpoint, const char **text) {
    OM_TRY(om_safetensors_open(path, &checkpoint->file));
    const json_t *metadata = checkpoint->file.metadata;
    const char *version = json_string_value(json_object_get(metadata, OM_CHECKPOINT_KEY));
    int32_t number = 0;
    if (!version || !om_name_as_number(version, &number) || number < 1) {
        return OM_FAIL(OM_ERROR_FORMAT, "not a checkpoint: it has no format version");
    }
    if (strcmp(version, VERSION) != 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "the checkpoint has format version %d, and this release reads up to " VERSION
                       ": resume it with a newer ommat",
                       number);
    }
    *text = json_string_value(json_object_get(metadata, RECORD_KEY));
    return *text ? OM_OK : damaged("record of the run");
}

om_status om_checkpoint_open(om_group *group, const char *path, om_checkpoint *checkpoint) {
    const char *own = NULL;
    char *text = NULL;
    OM_TRY(path ? open_file(path, checkpoint, &own) : OM_OK);
    om_status status = om_group_broadcast_text(group, own, &text);
    bool exists = status == OM_OK && text;
    status = exists ? om_json_parse(text, strlen(text), 0, &checkpoint->record, NULL) : status;
    om_free(text);
    if (!exists || status != OM_OK) {
        return status;
    }
    checkpoint->spread = json_object_get(checkpoint->record, "spread");
    checkpoint->settings = json_object_get(checkpoint->record, "settings");
    checkpoint->inputs = json_object_get(checkpoint->record, "inputs");
    checkpoint->machine = json_string_value(json_object_get(checkpoint->record, "machine"));
    return checkpoint->machine && json_is_object(checkpoint->inputs) ? OM_OK
                                                                     : damaged("record of the run");
}

static om_status read_position(json_t *stored, int32_t epochs, int64_t batches,
                               om_train_position *at) {
    json_int_t epoch = 0;
    json_int_t batch = 0;
    errno = 0;
    if (json_unpack(stored, "{sI sI sF sF sF sF}", "epoch", &epoch, "batch", &batch, "loss_sum",
                    &at->loss_sum, "correct", &at->correct, "seconds", &at->seconds,
                    "waited_seconds", &at->waited_seconds) != 0 ||
        epoch < 0 || epoch > epochs || batch < 0 || batch > (epoch < epochs ? batches : 0)) {
        return om_unless_out_of_memory(damaged("position"));
    }
    at->epoch = (int32_t)epoch;
    at->batch = batch;
    return OM_OK;
}

om_status om_checkpoint_restore(om_group *group, const om_checkpoint *checkpoint, int64_t batches,
                                om_train_state *state, om_learner *learner) {
    OM_TRY(read_position(json_object_get(checkpoint->record, "position"),
                         (int32_t)state->settings.epochs, batches, &state->position));
    const json_t *history = json_object_get(checkpoint->record, "history");
    if (json_array_size(history) != (size_t)state->position.epoch) {
        return damaged("history");
    }
    for (size_t epoch = 0; epoch < json_array_size(history); epoch++) {
        state->history[epoch].epoch = (int32_t)epoch + 1;
        for (size_t i = 0; i < OM_COUNT(figures); i++) {
            const json_t *value = json_object_get(json_array_get(history, epoch), figures[i].key);
            *figure(&state->history[epoch], i) =
                json_is_number(value) ? json_number_value(value) : NAN;
        }
    }
    if (om_group_is_root(group)) {
        OM_TRY(om_state_read(learner->net, learner->optimizer, &checkpoint->file));
    }
    return om_learner_follow_root(learner, group);
}

void om_checkpoint_close(om_checkpoint *checkpoint) {
    om_safetensors_close(&checkpoint->file);
    json_decref(checkpoint->record);
    *checkpoint = (om_checkpoint){0};
}
