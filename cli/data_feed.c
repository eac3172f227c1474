/* ommat data preview and ommat data bench: the training pipeline, without the training. */
#include "augmentation.h"
#include "command.h"
#include "dataset.h"
#include "model.h"
#include "output.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

enum { WARM_UP_BATCHES = 3 };

static om_pipeline_options batching = {.size = sizeof batching};
static const char *model_name, *out;
static int32_t seconds = 3;

static const flag feed_flags[] = {
    {"model", "MODEL", "Prepare images for this model (default: 224x224 RGB)", .read = read_text,
     .target = &model_name},
    {"size", "N", "The input's side, in place of the model's own", .read = read_count,
     .target = &settings.size, .most = 8192},
    {"seed", "N", "For the order and the augmentations (default 0)", .read = read_seed,
     .target = &batching.seed},
    {0},
};

/* Returns an exit status. */
typedef int feed_user(om_dataset *dataset, const om_feed_options *options, bool json);

static int with_feed(const invocation *call, int32_t usual_batch, feed_user *use) {
    om_model *model = NULL;
    om_dataset *dataset = NULL;
    batching.threads = settings.device.threads;
    batching.batch_size = batching.batch_size ? batching.batch_size : usual_batch;
    int status = open_dataset(call->operands, call->operand_count, chosen_split(), &dataset);
    if (status == STATUS_OK && model_name) {
        status = open_model(model_name, &batching.seed, &model);
    }
    if (status == STATUS_OK) {
        status = use(dataset,
                     OM_FEED(.model = model, .pipeline = &batching, .augmentation = &augmentation,
                             .image_size = model ? 0 : settings.size,
                             .ignore_exif = settings.no_exif, .unlabelled = 1),
                     call->json);
    }
    om_model_destroy(model);
    om_dataset_release(dataset);
    return finish_reading(status);
}

static int preview(om_dataset *dataset, const om_feed_options *options, bool json) {
    int32_t count = 0;
    int status = reading_status(om_feed_preview(dataset, options, out, &count));
    if (status == STATUS_OK && json) {
        print_json(json_pack("{so si}", "file", json_text(out), "images", count));
    } else if (status == STATUS_OK) {
        printf("wrote %d image%s to ", count, count == 1 ? "" : "s");
        print_text(out, 0);
        putchar('\n');
    }
    return status;
}

static int run_preview(const invocation *call) {
    if (!out || fnmatch("*.png", out, FNM_CASEFOLD) != 0) {
        return FAIL(STATUS_USAGE, "data preview needs --out FILE.png, with that suffix");
    }
    return with_feed(call, 16, preview);
}

static const flag preview_flags[] = {
    {"out", "FILE.png", "The picture to write", .read = read_text, .target = &out},
    {"count", "N", "Images in it (default 16)", .read = read_count, .target = &batching.batch_size,
     .most = 4096},
    {0},
};

const command data_preview_command = {
    .name = "data preview",
    .summary = "Draws a grid of samples as training would see them.",
    .operands = "DATA...",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .example = "ommat data preview photos --out preview.png --rotate 10",
    .flags = {preview_flags, feed_flags, augmentation_flags, exif_flags, dataset_flags, pass_flags},
    .takes_architecture = true,
    .run = run_preview,
};

static om_status count_batch(om_pipeline *pipeline, int64_t *images) {
    om_batch *batch = NULL;
    om_status status = OM_OK;
    while (status == OM_OK && !batch) {
        status = om_pipeline_next(pipeline, &batch);
    }
    *images += batch ? batch->count : 0;
    om_batch_release(batch);
    return status;
}

/* Nothing happens between batches, so the time spent waiting is all the time. */
static om_status time_batches(om_pipeline *pipeline, int64_t *images, double *elapsed) {
    const om_pipeline_info *info = om_pipeline_describe(pipeline);
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && i < WARM_UP_BATCHES; i++) {
        status = count_batch(pipeline, images);
    }
    double start = info->waited_seconds;
    for (*images = 0; status == OM_OK && *elapsed < seconds;) {
        status = count_batch(pipeline, images);
        *elapsed = info->waited_seconds - start;
    }
    return status;
}

static int bench(om_dataset *dataset, const om_feed_options *options, bool json) {
    om_pipeline *pipeline = NULL;
    int64_t images = 0;
    double elapsed = 0;
    om_status status = om_feed_create(dataset, options, &pipeline);
    if (status == OM_OK) {
        status = time_batches(pipeline, &images, &elapsed);
    }
    int threads = batching.threads ? batching.threads : om_default_threads();
    if (status == OM_OK && json) {
        print_json(json_pack("{sf sI sf si si}", "images_per_second", (double)images / elapsed,
                             "images", (json_int_t)images, "seconds", elapsed, "batch",
                             batching.batch_size, "threads", threads));
    } else if (status == OM_OK) {
        printf("%.0f images/s: %" PRId64 " in %.1f s, in batches of %d, on %d thread%s\n",
               (double)images / elapsed, images, elapsed, batching.batch_size, threads,
               threads == 1 ? "" : "s");
    }
    int result = reading_status(status);
    om_pipeline_destroy(pipeline);
    return result;
}

static int run_bench(const invocation *call) {
    return with_feed(call, 64, bench);
}

static const flag bench_flags[] = {
    {"batch", "N", "Images in a batch (default 64)", .read = read_count,
     .target = &batching.batch_size, .most = 65536},
    {"seconds", "N", "How long to run (default 3)", .read = read_count, .target = &seconds,
     .most = 86400},
    {0},
};

const command data_bench_command = {
    .name = "data bench",
    .summary = "Times the training pipeline alone.",
    .operands = "DATA...",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .example = "ommat data bench 'imagenet/train-*' --batch 256",
    .flags = {bench_flags, feed_flags, augmentation_flags, exif_flags, dataset_flags, pass_flags},
    .takes_architecture = true,
    .run = run_bench,
};
