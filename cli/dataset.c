#include "dataset.h"

#include "clock.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "ranks.h"

#include <inttypes.h>
#include <string.h>

enum { REDRAW_MS = 250 };

static struct {
    bool skip_bad;
    text_list index_files;
    const char *image_key, *label_key, *classes, *root;
    int split;
} given;

static bool listing_all, stopped_by_bad;
static int64_t bad_count;
static const volatile sig_atomic_t *stop_signal;

const flag dataset_flags[] = {
    {"skip-bad", NULL, "List corrupt records and images, and go on without them",
     .read = read_switch, .target = &given.skip_bad},
    {"classes", "FILE", "Names for numbered labels, one a line, from label 0", .read = read_text,
     .target = &given.classes},
    {"root", "DIR", "Where a list's paths start (default: its own folder)", .read = read_text,
     .target = &given.root},
    {"index", "FILE", "A DALI or MXNet index, or a glob of them; may be repeated",
     .read = read_repeated, .target = &given.index_files},
    {"image-key", "KEY", "The tf.Example feature that holds the image", .read = read_text,
     .target = &given.image_key},
    {"label-key", "KEY", "The tf.Example feature that holds the label", .read = read_text,
     .target = &given.label_key},
    {0},
};

const char *split_name(int index) {
    return (const char *[]){"all", "train", "val", NULL}[index];
}

const flag pass_flags[] = {
    {"split", "NAME", "all (the default), train or val", .read = read_choice,
     .target = &given.split, .choices = split_name},
    {"threads", "N", "Threads to use (default: one for each core allowed)", .read = read_count,
     .target = &settings.device.threads, .most = 256},
    {0},
};

om_split chosen_split(void) {
    return (om_split)given.split;
}

bool progress_of_pass(const char *activity, int64_t done, int64_t total, void *user) {
    (void)user;
    static double next_ms; /* 0 between passes. */
    double now = now_ms();
    if (done >= total) {
        progress_erase();
        next_ms = 0;
    } else if (now >= next_ms) {
        if (next_ms > 0) {
            char figures[8];
            snprintf(figures, sizeof figures, "%3d%%", (int)(100 * done / total));
            progress_show(activity, (double)done / (double)total, figures);
        }
        next_ms = now + REDRAW_MS;
    }
    return !stop_signal || !*stop_signal;
}

static bool on_bad(const char *message, void *user) {
    (void)user;
    stopped_by_bad = !given.skip_bad && !listing_all;
    if (stopped_by_bad) {
        tell_stopped_by_bad();
    } else if (is_one_of_many()) {
        tell_skipped(message);
    } else {
        bad_count++;
        complain("%s%s", listing_all ? "" : "skipped ", message);
    }
    return !stopped_by_bad;
}

static int open_paths(const char *const *paths, int count, om_split split,
                      const char *const *index_files, om_dataset **dataset) {
    om_status status = om_dataset_open(
        paths, count,
        OM_DATASET(.on_bad = on_bad, .on_progress = progress_of_pass, .index_files = index_files,
                   .image_key = given.image_key, .label_key = given.label_key,
                   .classes_file = given.classes, .file_root = given.root, .split = split,
                   .threads = settings.device.threads),
        dataset);
    const om_dataset_info *info = om_dataset_describe(*dataset);
    if (info && info->left_out == 1) {
        complain("left out %s", info->first_left_out);
    } else if (info && info->left_out > 1) {
        complain("left out %" PRId64 " files or folders; the first is %s", info->left_out,
                 info->first_left_out);
    }
    return reading_status(status);
}

int open_dataset(const char *const *paths, int count, om_split split, om_dataset **dataset) {
    const char *index_files[MAX_REPEATS + 1] = {0};
    memcpy(index_files, given.index_files.items, sizeof given.index_files.items);
    return open_paths(paths, count, split, index_files, dataset);
}

int open_second_dataset(const char *const *paths, int count, om_split split, om_dataset **dataset) {
    return open_paths(paths, count, split, NULL, dataset);
}

int reading_status(om_status status) {
    progress_erase();
    return exit_status(status);
}

void list_all_bad_samples(void) {
    listing_all = true;
}

bool skips_bad_samples(void) {
    return given.skip_bad;
}

void stop_reading_on(const volatile sig_atomic_t *signal) {
    stop_signal = signal;
}

int64_t skipped_count(void) {
    return bad_count;
}

int finish_reading(int status) {
    if ((stopped_by_bad || heard_stopped_by_bad()) && status != STATUS_OK) {
        complain("--skip-bad would list the bad samples and go on without them");
    } else if (bad_count > 0) {
        complain("skipped %" PRId64 " bad sample%s", bad_count, bad_count == 1 ? "" : "s");
    }
    return status;
}
