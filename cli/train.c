/* ommat train */
#include "augmentation.h"
#include "command.h"
#include "dataset.h"
#include "interrupt.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "ranks.h"

#include <math.h>

static struct {
    const char *model, *out;
    text_list data, validation, frozen;
    int32_t epochs, batch, accumulate;
    int optimizer, statistics, wire;
    given_number rate, weight_decay, label_smoothing, holdout, checkpoint_seconds;
    uint64_t seed;
    bool has_seed, resume, overwrite, sync_batch_norm, no_sync_batch_norm;
} given = {.optimizer = -1, .wire = -1, .statistics = 1};

static const char *optimizer_name(int index) {
    return (const char *[]){"adamw", "sgd", NULL}[index];
}

static const char *statistics_name(int index) {
    return (const char *[]){"update", "auto", "keep", NULL}[index];
}

static const char *wire_name(int index) {
    return (const char *[]){"f32", "bf16", NULL}[index];
}

static int read_given_seed(const flag *self, const char *text) {
    given.has_seed = true;
    return read_seed(self, text);
}

static const flag flags[] = {
    {"model", "MODEL", "What to start from; an architecture's name means random weights",
     .read = read_text, .target = &given.model},
    {"data", "DATA", "The images and labels; may be repeated, or a quoted glob",
     .read = read_repeated, .target = &given.data},
    {"out", "DIR", "The folder for the model, its checkpoint, metrics and report",
     .read = read_text, .target = &given.out},
    {"val", "DATA", "Validation data (default: DATA's own, or else a held-out share)",
     .read = read_repeated, .target = &given.validation},
    {"holdout", "X", "The share of each class to hold out (default: 0.1); 0 for no validation",
     .read = read_fraction, .target = &given.holdout},
    {"epochs", "N", "Passes over the data (default: 3 to 30, by the data; 30 for random weights)",
     .read = read_count, .target = &given.epochs, .most = 100000},
    {"batch", "N", "Images in a step, for each rank and pass (default: 16 to 128, by the data)",
     .read = read_count, .target = &given.batch, .most = 65536},
    {"accumulate", "N", "Passes whose gradients make one step (default: 1)", .read = read_count,
     .target = &given.accumulate, .most = 65536},
    {"sync-batch-norm", NULL, "Under mpirun: take batch norm's statistics from all ranks' images",
     .read = read_switch, .target = &given.sync_batch_norm},
    {"no-sync-batch-norm", NULL, "Stop doing so, in a run that is resumed", .read = read_switch,
     .target = &given.no_sync_batch_norm},
    {"wire", "TYPE", "Under mpirun: send gradients as f32 (the default) or bf16",
     .read = read_choice, .target = &given.wire, .choices = wire_name},
    {"lr", "X", "The peak learning rate (default: by the optimizer and the weights)",
     .read = read_positive, .target = &given.rate, .most = INT32_MAX},
    {"optimizer", "NAME", "adamw (the default) or sgd", .read = read_choice,
     .target = &given.optimizer, .choices = optimizer_name},
    {"weight-decay", "X", "Not for biases or norms (default: 0.05; 0.0001 for sgd)",
     .read = read_number, .target = &given.weight_decay, .most = 1000},
    {"label-smoothing", "X", "The share of each label to spread evenly (default: 0)",
     .read = read_fraction, .target = &given.label_smoothing},
    {"freeze", "PART", "backbone, stem, a layer such as layer1, or a glob; may be repeated",
     .read = read_repeated, .target = &given.frozen},
    {"batch-norm", "WHAT", "update its running statistics, keep them, or auto (the default)",
     .read = read_choice, .target = &given.statistics, .choices = statistics_name},
    {"seed", "N", "For the order, augmentation, held-out share and random weights (default: 0)",
     .read = read_given_seed, .target = &given.seed},
    {"resume", NULL, "Go on from the checkpoint in DIR", .read = read_switch,
     .target = &given.resume},
    {"overwrite", NULL, "Write to a DIR that is not empty, replacing any earlier run",
     .read = read_switch, .target = &given.overwrite},
    {"checkpoint-every", "SECONDS", "Between checkpoints within an epoch (default: 300)",
     .read = read_positive, .target = &given.checkpoint_seconds, .most = INT32_MAX},
    {0},
};

static bool on_progress(const om_task_progress *progress, void *user) {
    (void)user;
    progress_of_task(progress);
    return !interruption;
}

static void on_epoch(const om_epoch *epoch, void *user) {
    const invocation *call = user;
    progress_erase();
    if (call->json) {
        puts(epoch->json);
    } else {
        printf("epoch %d/%d  loss %.4f", epoch->epoch, epoch->epochs, epoch->loss);
        if (!isnan(epoch->val_top1)) {
            printf("  val loss %.4f  val top-1 %.2f%%", epoch->val_loss, 100 * epoch->val_top1);
        }
        printf("  %.1f images/s\n", epoch->images_per_second);
    }
    flush_output();
}

static int check_usage(void) {
    const char *missing = !given.model        ? "model"
                          : !given.data.count ? "data"
                          : !given.out        ? "out"
                                              : NULL;
    if (missing) {
        return FAIL(STATUS_USAGE, "--%s is missing (see ommat train --help)", missing);
    }
    if (given.resume && given.overwrite) {
        return FAIL(STATUS_USAGE, "give --resume or --overwrite, not both");
    }
    if (given.validation.count && given.holdout.given) {
        return FAIL(STATUS_USAGE, "give --val or --holdout, not both");
    }
    return STATUS_OK;
}

static int open_data(om_dataset **training, om_dataset **validation) {
    int status = open_dataset(given.data.items, (int)given.data.count, OM_SPLIT_TRAIN, training);
    if (status == STATUS_OK && given.holdout.given &&
        om_dataset_describe(*training)->has_validation) {
        complain("the data's own validation split goes unused, because of --holdout");
    }
    if (status != STATUS_OK || given.holdout.given ||
        (!given.validation.count && !om_dataset_describe(*training)->has_validation)) {
        return status;
    }
    const text_list *paths = given.validation.count ? &given.validation : &given.data;
    return open_second_dataset(paths->items, (int)paths->count, OM_SPLIT_VALIDATION, validation);
}

static const double *if_given(const given_number *number) {
    return number->given ? &number->value : NULL;
}

static int train(const invocation *call, om_model *model, om_dataset *training,
                 om_dataset *validation) {
    catch_interruptions();
    stop_reading_on(&interruption);
    om_train_start start = given.resume      ? OM_START_RESUME
                           : given.overwrite ? OM_START_OVERWRITE
                                             : OM_START_NEW;
    om_status status = om_train(
        model, training, given.out,
        OM_TRAINING(.validation = validation, .on_note = print_note, .on_progress = on_progress,
                    .on_epoch = on_epoch, .user = (void *)call, .augmentation = &augmentation,
                    .seed = given.has_seed ? &given.seed : NULL,
                    .weight_decay = if_given(&given.weight_decay),
                    .label_smoothing = if_given(&given.label_smoothing),
                    .holdout = if_given(&given.holdout), .rate = given.rate.value,
                    .checkpoint_seconds = given.checkpoint_seconds.value, .epochs = given.epochs,
                    .batch_size = given.batch,
                    .optimizer = (om_optimizer_kind)(OM_OPTIMIZER_ADAMW + given.optimizer),
                    .start = start, .keep_statistics = given.statistics - 1, .group = group,
                    .accumulate = given.accumulate,
                    .sync_batch_norm = given.no_sync_batch_norm ? -1 : given.sync_batch_norm,
                    .wire = (om_precision)(OM_PRECISION_F32 + given.wire)));
    if (status == OM_OK) {
        complain("%s holds the model; see its report.html", given.out);
    }
    return reading_status(status);
}

static int run(const invocation *call) {
    om_dataset *training = NULL;
    om_dataset *validation = NULL;
    om_model *model = NULL;
    int status = check_usage();
    if (status == STATUS_OK) {
        status = open_data(&training, &validation);
    }
    if (status == STATUS_OK) {
        status = open_model(given.model, &given.seed, &model);
        if (status != STATUS_OK && settings.labels) {
            complain("--labels names MODEL's own classes; --classes names the data's");
        }
    }
    for (size_t i = 0; status == STATUS_OK && i < given.frozen.count; i++) {
        if (om_model_freeze(model, given.frozen.items[i]) != OM_OK) {
            status = FAIL(STATUS_USAGE, "--freeze: %s", om_last_error());
        }
    }
    if (status == STATUS_OK) {
        status = train(call, model, training, validation);
    }
    om_model_destroy(model);
    om_dataset_release(validation);
    om_dataset_release(training);
    /* Another rank's end would end rank 0, before it has saved. */
    if (finish_reading(status) != STATUS_OK && is_first_rank()) {
        die_if_interrupted();
    }
    return status;
}

const command train_command = {
    .name = "train",
    .summary = "Fine-tunes a model, or trains a new one, on labelled images.",
    .operands = "--model MODEL --data DATA --out DIR",
    .example = "ommat train --model timm/resnet18.a1_in1k --data photos --out my-model",
    .flags = {flags, augmentation_flags, dataset_flags, size_flags, preprocessing_flags, exif_flags,
              device_flags},
    .spreads = true,
    .takes_architecture = true,
    .run = run,
};
