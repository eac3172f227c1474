/* All that comes before a run's first step. */
#include "core/arithmetic.h"
#include "core/memory.h"
#include "tasks/feed.h"
#include "tasks/ranks.h"
#include "tasks/train/changes.h"
#include "tasks/train/defaults.h"
#include "tasks/train/head.h"
#include "tasks/train/holdout.h"
#include "tasks/train/run.h"

#include <inttypes.h>

static om_status find_validation(om_run *run) {
    om_train_settings *settings = &run->state.settings;
    om_choose_holdout(run->options.validation != NULL, settings);
    if (run->options.validation) {
        om_note note;
        OM_TRY(om_dataset_for_model(run->options.validation, &run->model->classifier,
                                    &run->validation, &note));
        om_run_note(run, "%s%s", note.text[0] ? "validation: " : "", note.text);
    } else if (settings->holdout > 0) {
        om_dataset *whole = run->training;
        run->training = NULL;
        om_status status =
            om_hold_out(whole, settings->holdout, settings->seed, &run->training, &run->validation);
        om_dataset_release(whole);
        OM_TRY(status);
        run->held_out = true;
    }
    return OM_OK;
}

static bool is_pretrained(const om_model *model) {
    return model->info.weights_file || model->trained;
}

static bool trains_head_only(const om_model *model) {
    return om_module_trainable_count(model->classifier.net) ==
           om_module_trainable_count(om_model_head(model));
}

static om_status decide(om_run *run, om_dataset *dataset) {
    om_model *model = run->model;
    om_spread *spread = &run->state.spread;
    om_note note = {0};
    OM_TRY(om_fit_head(model, dataset, run->folder.path, &run->training, &note));
    om_run_note(run, "%s", note.text);
    OM_TRY(find_validation(run));
    OM_TRY(om_run_note_unlearnt(run));

    const om_module *head = om_model_head(model);
    if (model->new_head && !head->parameters[0]->trainable) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the classes need a new head, so %s cannot be frozen",
                       head->name);
    }
    const om_train_case given = {
        .samples = om_count_samples(run->training),
        .pieces = om_spread_pieces(spread),
        .statistic_pieces = om_spread_statistic_pieces(spread),
        .classes = model->info.classes,
        .features = model->classifier.facts.features,
        .side = (int32_t)om_max(model->info.height, model->info.width),
        .pretrained = is_pretrained(model),
        .new_head = model->new_head,
        .head_only = trains_head_only(model),
    };
    om_choose_settings(&given, &run->state.settings);
    run->batch_size = om_batch_size_for(&run->state.settings, given.samples);
    run->batches = given.samples / run->batch_size;
    if (!spread->batch) {
        spread->batch = (int32_t)om_ceil_div((int64_t)run->state.settings.batch, given.pieces);
    }
    return om_spread_check(spread, &run->state.settings, run->batch_size);
}

static om_status open_feed(om_run *run) {
    const om_model *model = run->model;
    const om_augmentation augmentation = om_settings_augmentation(&run->state.settings);
    const om_feed feed = {
        .dataset = run->training,
        .recipe = &model->classifier.preprocessing,
        .options = OM_PIPELINE(.seed = run->state.settings.seed, .batch_size = run->batch_size,
                               .threads = model->device.threads, .last_batch = OM_LAST_BATCH_DROP),
        .augmentation = &augmentation,
        .classes = model->info.classes,
        .rank = om_group_describe(run->options.group),
        .ignore_exif = !model->apply_exif,
    };
    OM_TRY(om_feed_training(&feed, &run->pipeline));
    const om_train_position *at = &run->state.position;
    bool at_end = at->batch == run->batches;
    return om_pipeline_seek(run->pipeline, at->epoch + at_end, at_end ? 0 : at->batch);
}

/* Every stored tensor is f32, so a run can go on in another precision as it can on another device.
 */
#define IN_BF16 ", in bf16"

static om_status equip(om_run *run) {
    om_train_state *state = &run->state;
    const om_device_options *device = &run->model->device;
    const char *isa = "";
    OM_TRY(om_cpu_isa(&isa));
    (void)snprintf(state->machine, sizeof state->machine, "%s, %s, %d thread%s%s", device->device,
                   isa, device->threads, device->threads == 1 ? "" : "s",
                   device->precision == OM_PRECISION_BF16  ? IN_BF16
                   : device->precision == OM_PRECISION_F16 ? ", in f16"
                                                           : "");
    OM_TRY(om_inputs_fingerprint(run->model, run->model->first_weights, run->training,
                                 run->validation, &state->inputs));
    state->history = om_alloc((size_t)state->settings.epochs, sizeof *state->history);
    run->verdicts = om_alloc((size_t)om_count_samples(run->validation), sizeof *run->verdicts);
    return state->history && run->verdicts
               ? om_learner_open(run->model, &state->settings, run->options.group, &state->spread,
                                 &run->learner)
               : OM_ERROR_MEMORY;
}

static void note_position(om_run *run) {
    const om_train_position *at = &run->state.position;
    double epochs = run->state.settings.epochs;
    if (at->batch == 0 || at->batch == run->batches) {
        om_run_note(run, "resuming epoch %d of %g at its %s", at->epoch + 1, epochs,
                    at->batch == 0 ? "start" : "end");
    } else {
        om_run_note(run, "resuming epoch %d of %g, after %" PRId64 " of its %" PRId64 " batches",
                    at->epoch + 1, epochs, at->batch, run->batches);
    }
}

static om_status resume(om_run *run, const om_checkpoint *checkpoint) {
    om_train_state *state = &run->state;
    int changed = 0;
    OM_TRY(om_inputs_compare(state->inputs, checkpoint->inputs, &changed));
    if (changed > 0) {
        om_run_note(run, "%d image%s changed since the checkpoint; going on, as after a repair",
                    changed, changed == 1 ? " has" : "s have");
    }
    OM_TRY(
        om_checkpoint_restore(run->options.group, checkpoint, run->batches, state, &run->learner));
    if (state->position.epoch == state->settings.epochs) {
        om_run_note(run, "the run has finished its epochs; writing its results again");
        return OM_OK;
    }
    note_position(run);
    if (strcmp(state->machine, checkpoint->machine) != 0) {
        om_run_note(run, "it ran on %.60s and goes on with %s, so its rounding will differ",
                    checkpoint->machine, state->machine);
    }
    if (strstr(checkpoint->machine, IN_BF16) && !run->model->device.precision) {
        om_run_note(run, "it goes on in f32, since bf16 was not asked for again (--precision)");
    }
    return OM_OK;
}

static om_status prepare(om_run *run, om_dataset *dataset, om_checkpoint *checkpoint) {
    om_model *model = run->model;
    const char *path = run->folder.checkpoint.text;
    om_group *group = run->options.group;
    om_train_state *state = &run->state;
    OM_TRY(om_blame(om_checkpoint_open(group, run->folder.has_checkpoint ? path : NULL, checkpoint),
                    path));
    bool resuming = checkpoint->record != NULL;
    if (resuming) {
        OM_TRY(om_blame(om_settings_inherit(checkpoint->settings, &state->settings), path));
        OM_TRY(om_blame(om_spread_inherit(checkpoint->spread, &state->settings, &state->spread),
                        path));
    } else {
        OM_TRY(om_spread_begin(&state->spread, &state->settings));
    }
    if (is_pretrained(model) && !model->first_weights) {
        model->first_weights = om_weights_fingerprint(model->classifier.net);
    }
    OM_TRY(decide(run, dataset));
    OM_TRY(om_ranks_agree_on_inputs(group, "train", model, run->training, run->validation));
    OM_TRY(equip(run));
    if (resuming) {
        OM_TRY(om_blame(resume(run, checkpoint), path));
    } else {
        om_run_announce(run);
    }
    om_run_note_spread(run);
    return open_feed(run);
}

om_status om_run_prepare(om_run *run, om_dataset *dataset) {
    om_checkpoint checkpoint = {0};
    om_status status = prepare(run, dataset, &checkpoint);
    om_checkpoint_close(&checkpoint);
    return status;
}
