/* A run's epochs: steps, validation and checkpoints. */
#include "core/clock.h"
#include "group/group.h"
#include "tasks/evaluate.h"
#include "tasks/fingerprint.h"
#include "tasks/train/defaults.h"
#include "tasks/train/run.h"

#include <math.h>

enum {
    DEFAULT_CHECKPOINT_SECONDS = 300,
    SECONDS_WORTH_SAVING = 10,
    /* An epoch's end gets a checkpoint once so many times the last one's cost has passed. */
    WORK_PER_CHECKPOINT = 100,
    /* Until it is measured: scoring a sample takes a quarter of the time of learning from it. */
    SCORING_SPEED_UP = 4,
};

typedef struct loop {
    om_run *run;
    om_train_position *at;
    int32_t epochs;
    bool has_checkpoint;
    double saved_at, saving_seconds; /* The last checkpoint's end, and how long it took. */
    double validation_seconds;       /* 0 until it is measured. */
} loop;

static double now(void) {
    return om_now_ms() / 1e3;
}

static om_status diverged(const loop *self, const char *what) {
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "training diverged in epoch %d: %s no longer finite. Start again with a rate "
                   "below %g (--lr%s), and check the mean and std%s",
                   self->at->epoch + (self->at->batch > 0 || self->at->epoch == 0), what,
                   self->run->state.settings.rate, self->has_checkpoint ? ", --overwrite" : "",
                   self->has_checkpoint ? ". The last good checkpoint is kept" : "");
}

static om_status save(loop *self) {
    om_run *run = self->run;
    if (!om_group_is_root(run->options.group)) {
        return OM_OK;
    }
    double start = now();
    if (!om_learner_is_finite(&run->learner)) {
        return diverged(self, "the weights are");
    }
    if (!self->has_checkpoint && run->options.start == OM_START_OVERWRITE) {
        OM_TRY(om_run_folder_remove_results(&run->folder, run->model->info.imported));
    }
    OM_TRY(om_checkpoint_write(&run->state, &run->learner, run->folder.checkpoint.text));
    self->has_checkpoint = true;
    self->saved_at = now();
    self->saving_seconds = self->saved_at - start;
    return OM_OK;
}

static om_status say_saved(const loop *self, const char *why) {
    return OM_FAIL(OM_ERROR_CANCELLED, "stopped%s, and saved %s: go on from there with --resume",
                   why, self->run->folder.checkpoint.text);
}

static om_status stop_together(loop *self, bool asked) {
    OM_TRY(save(self));
    OM_TRY(om_group_meet(self->run->options.group, "a stop"));
    self->run->stopped_together = true;
    return say_saved(self, asked ? "" : " at another rank's request");
}

/* Ranks score at their own pace, so they hear of this as of a failure. */
static om_status stop_validating(loop *self) {
    OM_TRY(save(self));
    return om_group_is_root(self->run->options.group)
               ? say_saved(self, "")
               : OM_FAIL(OM_ERROR_CANCELLED, "stopped while validating");
}

/* Passes on a failure to read the data, which leaves the run fit to resume once that is mended. A
 * run that has barely begun leaves nothing, so that its command can simply be given again. */
static om_status save_despite(loop *self, om_status status) {
    const om_train_position *at = self->at;
    bool begun =
        at->epoch > 0 || at->batch == self->run->batches || at->seconds > SECONDS_WORTH_SAVING;
    if (begun && om_group_is_root(self->run->options.group)) {
        char cause[OM_MESSAGE_BYTES];
        (void)snprintf(cause, sizeof cause, "%s", om_last_error());
        om_set_error("%s%s", cause,
                     save(self) == OM_OK ? "; saved a checkpoint, for --resume" : "");
    }
    return status;
}

static double samples_seen(const loop *self) {
    return (double)self->at->batch * self->run->batch_size;
}

/* For the steps still to take, and for so many passes of validation. */
static double seconds_left(const loop *self, int32_t validations) {
    const om_run *run = self->run;
    double per_sample = self->at->seconds / samples_seen(self);
    double steps = (double)((self->epochs - self->at->epoch) * run->batches - self->at->batch);
    double validation = self->validation_seconds;
    if (run->validation && validation == 0) {
        validation =
            per_sample * (double)om_dataset_describe(run->validation)->samples / SCORING_SPEED_UP;
    }
    return steps * run->batch_size * per_sample + validations * validation;
}

static bool goes_on_training(const loop *self) {
    const om_run *run = self->run;
    const om_train_position *at = self->at;
    const om_task_progress progress = {
        .epoch = at->epoch + 1,
        .epochs = self->epochs,
        .done = at->batch * run->batch_size,
        .total = run->batches * run->batch_size,
        .loss = at->loss_sum / (double)at->batch,
        .images_per_second = samples_seen(self) / at->seconds,
        .data_wait_share = at->waited_seconds / at->seconds,
        .seconds_left = seconds_left(self, self->epochs - at->epoch),
    };
    return !run->options.on_progress || run->options.on_progress(&progress, run->options.user);
}

static bool goes_on_validating(const om_task_progress *of_pass, void *user) {
    const loop *self = user;
    const om_train_options *options = &self->run->options;
    om_task_progress progress = *of_pass;
    progress.epoch = progress.epochs = self->epochs;
    if (self->at->epoch < self->epochs) {
        progress.epoch = self->at->epoch + 1;
        progress.seconds_left += seconds_left(self, self->epochs - progress.epoch);
    }
    return !options->on_progress || options->on_progress(&progress, options->user);
}

static double rate_of_batch(const loop *self, int64_t batch) {
    const om_run *run = self->run;
    return om_rate_at(&run->state.settings, self->at->epoch * run->batches + batch,
                      self->epochs * run->batches);
}

static om_status take_step(loop *self) {
    om_run *run = self->run;
    double start = now();
    om_batch *batch = NULL;
    om_status status = OM_OK;
    while (status == OM_OK && !batch) { /* The feed marks the end of an epoch with NULL. */
        status = om_pipeline_next(run->pipeline, &batch);
    }
    double fed = now();
    /* Rank 0 hears of another's bad record here, while it can still save. */
    status = status == OM_OK ? om_group_meet(run->options.group, "a training step") : status;
    if (status != OM_OK) {
        om_batch_release(batch);
        return save_despite(self, status);
    }
    om_tally tally;
    status = om_learner_step(&run->learner, batch, rate_of_batch(self, self->at->batch), &tally);
    om_batch_release(batch);
    OM_TRY(status);
    self->at->batch++;
    self->at->loss_sum += tally.loss;
    self->at->correct += tally.correct;
    self->at->waited_seconds += fed - start;
    self->at->seconds += now() - start;
    return isfinite(tally.loss) ? OM_OK : diverged(self, "the loss is");
}

static om_status take_steps(loop *self) {
    double interval = self->run->options.checkpoint_seconds;
    interval = interval > 0 ? interval : DEFAULT_CHECKPOINT_SECONDS;
    while (self->at->batch < self->run->batches) {
        OM_TRY(take_step(self));
        bool asks = !goes_on_training(self);
        bool stops = asks;
        OM_TRY(om_group_any(self->run->options.group, "the end of a training step", &stops));
        if (stops) {
            return stop_together(self, asks);
        }
        OM_TRY(now() - self->saved_at >= interval ? save(self) : OM_OK);
    }
    return OM_OK;
}

static om_status validate(loop *self, om_scores *scores) {
    om_run *run = self->run;
    *scores = (om_scores){.top1 = NAN, .loss = NAN};
    if (!run->validation) {
        return OM_OK;
    }
    double start = now();
    om_status status = om_score(
        run->model, run->validation,
        OM_EVALUATION(.on_progress = goes_on_validating, .user = self, .group = run->options.group),
        scores, run->verdicts);
    if (status != OM_OK) {
        return status == OM_ERROR_CANCELLED ? stop_validating(self) : save_despite(self, status);
    }
    self->validation_seconds = now() - start;
    return isnan(scores->loss) ? diverged(self, "the validation scores are") : OM_OK;
}

static om_epoch close_epoch(loop *self, const om_scores *scores) {
    om_train_position *at = self->at;
    const om_epoch record = {
        .epoch = at->epoch + 1,
        .epochs = self->epochs,
        .loss = at->loss_sum / (double)at->batch,
        .top1 = at->correct / samples_seen(self),
        .val_loss = scores->loss,
        .val_top1 = scores->top1,
        .rate = rate_of_batch(self, at->batch - 1),
        .images_per_second = samples_seen(self) / at->seconds,
        .data_wait_share = at->waited_seconds / at->seconds,
    };
    self->run->state.history[at->epoch] = record;
    *at = (om_train_position){.epoch = at->epoch + 1};
    return record;
}

/* All ranks make the same updates, but unlike processors may round them differently. */
static om_status keep_ranks_alike(const om_run *run) {
    om_group *group = run->options.group;
    uint64_t own = om_group_is_alone(group) ? 0 : om_weights_fingerprint(run->learner.net);
    uint64_t roots = own;
    OM_TRY(om_group_broadcast(group, &roots, sizeof roots));
    bool differs = own != roots;
    OM_TRY(om_group_any(group, "a check of the weights", &differs));
    if (differs) {
        om_run_note(run, "the ranks round differently, so all go on from rank 0's weights");
    }
    return differs ? om_learner_follow_root(&run->learner, group) : OM_OK;
}

static om_status run_epoch(loop *self) {
    const om_train_options *options = &self->run->options;
    om_scores scores;
    OM_TRY(take_steps(self));
    OM_TRY(keep_ranks_alike(self->run));
    OM_TRY(validate(self, &scores));
    om_epoch record = close_epoch(self, &scores);
    if (self->at->epoch == self->epochs ||
        now() - self->saved_at >= WORK_PER_CHECKPOINT * self->saving_seconds) {
        OM_TRY(save(self));
    }
    OM_TRY(om_group_is_root(options->group) ? om_run_write_metrics(self->run) : OM_OK);
    if (options->on_epoch) {
        om_epoch_line line;
        OM_TRY(om_format_epoch(&record, &line));
        record.json = line.text;
        options->on_epoch(&record, options->user);
    }
    return om_group_meet(options->group, "the end of an epoch");
}

om_status om_run_epochs(om_run *run) {
    loop self = {
        .run = run,
        .at = &run->state.position,
        .epochs = (int32_t)run->state.settings.epochs,
        .has_checkpoint = run->folder.has_checkpoint,
        .saved_at = now(),
    };
    if (self.at->epoch == self.epochs) { /* Verdicts are in no checkpoint. */
        om_scores scores;
        return validate(&self, &scores);
    }
    while (self.at->epoch < self.epochs) {
        OM_TRY(run_epoch(&self));
    }
    return OM_OK;
}
