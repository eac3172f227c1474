/* ommat eval */
#include "command.h"
#include "dataset.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "ranks.h"

#include <inttypes.h>

static text_list data;
static int32_t batch_size;
static int split = OM_SPLIT_VALIDATION;

static const flag flags[] = {
    {"data", "DATA", "The images and labels; may be repeated, or a quoted glob",
     .read = read_repeated, .target = &data},
    {"split", "NAME", "Of data that has splits: val (the default), train or all",
     .read = read_choice, .target = &split, .choices = split_name},
    {"batch", "N", "Images at a time (default: by their size)", .read = read_count,
     .target = &batch_size, .most = 65536},
    {0},
};

static bool on_progress(const om_task_progress *progress, void *user) {
    (void)user;
    progress_of_task(progress);
    return true;
}

static void report(const om_scores *scores, int32_t classes, bool json) {
    if (json) {
        print_json(json_pack("{sI sf sf sf}", "count", (json_int_t)scores->count, "top1",
                             scores->top1, "top5", scores->top5, "loss", scores->loss));
        return;
    }
    printf("images  %" PRId64 "\ntop-1   %.2f%%\n", scores->count, 100 * scores->top1);
    if (classes > 5) {
        printf("top-5   %.2f%%\n", 100 * scores->top5);
    }
    printf("loss    %.4f\n", scores->loss);
}

static int run(const invocation *call) {
    if (data.count == 0) {
        return FAIL(STATUS_USAGE, "--data is missing (see ommat eval --help)");
    }
    om_dataset *dataset = NULL;
    om_model *model = NULL;
    om_scores scores = {.size = sizeof scores};
    int status = open_dataset(data.items, (int)data.count, (om_split)split, &dataset);
    if (status == STATUS_OK) {
        status = open_model(call->operands[0], NULL, &model);
    }
    if (status == STATUS_OK) {
        status = reading_status(
            om_evaluate(model, dataset,
                        OM_EVALUATION(.on_note = print_note, .on_progress = on_progress,
                                      .batch_size = batch_size, .group = group),
                        &scores));
        progress_erase();
    }
    if (status == STATUS_OK) {
        report(&scores, om_model_describe(model)->classes, call->json);
    }
    om_model_destroy(model);
    om_dataset_release(dataset);
    return finish_reading(status);
}

const command eval_command = {
    .name = "eval",
    .summary = "Scores a model on labelled images.",
    .operands = "MODEL --data DATA",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat eval my-model --data photos/val",
    .flags = {flags, dataset_flags, size_flags, preprocessing_flags, exif_flags, device_flags},
    .spreads = true,
    .run = run,
};
