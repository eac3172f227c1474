/* ommat classify */
#include "command.h"
#include "model.h"
#include "output.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int32_t top_count = 5;

static const flag flags[] = {
    {"top", "K", "Classes to show for each image (default: 5)", .read = read_count,
     .target = &top_count, .most = INT32_MAX},
    {0},
};

static void report_json(const char *file, const om_prediction *top, int32_t count) {
    json_t *list = json_array();
    for (int32_t i = 0; i < count; i++) {
        json_array_append_new(
            list, allocated(json_pack("{si so sf}", "index", top[i].index, "label",
                                      json_text(top[i].label), "probability", top[i].probability)));
    }
    print_json(json_pack("{so so}", "file", json_text(file), "top", list));
}

static void report_text(const char *file, const om_prediction *top, int32_t count) {
    print_text(file, 0);
    putchar('\n');
    for (int32_t i = 0; i < count; i++) {
        printf("  %6.2f%%  ", 100.0 * top[i].probability);
        print_text(top[i].label, 0);
        putchar('\n');
    }
}

/* Hidden entries do not count, since a shell's * leaves them out. */
static bool holds_only_folders(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) {
        return false;
    }
    bool has_folder = false;
    bool has_file = false;
    for (const struct dirent *each = NULL; !has_file && (each = readdir(folder));) {
        struct stat entry;
        if (each->d_name[0] != '.') {
            has_folder =
                fstatat(dirfd(folder), each->d_name, &entry, 0) == 0 && S_ISDIR(entry.st_mode);
            has_file = !has_folder;
        }
    }
    closedir(folder);
    return has_folder;
}

static int refuse_folder(const char *path) {
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    if (holds_only_folders(path)) {
        return FAIL(STATUS_FAILURE,
                    "%s: a folder of folders, not an image: to score the model on its classes, use "
                    "ommat eval; for the files in those folders, give %s%s*/*",
                    path, path, slash);
    }
    return FAIL(STATUS_FAILURE, "%s: a folder, not an image: for the files in it, give %s%s*", path,
                path, slash);
}

static int classify(om_model *model, const char *file, int32_t count, om_prediction *top) {
    struct stat entry;
    if (stat(file, &entry) == 0 && S_ISDIR(entry.st_mode)) {
        return refuse_folder(file);
    }
    return exit_status(om_classify_file(model, file, count, top));
}

static int run(const invocation *call) {
    om_model *model = NULL;
    int status = open_model(call->operands[0], NULL, &model);
    if (status == STATUS_OK) {
        status = exit_status(om_model_check_classifier(model));
    }
    if (status != STATUS_OK) {
        om_model_destroy(model);
        return status;
    }
    int32_t classes = om_model_describe(model)->classes;
    int32_t count = top_count < classes ? top_count : classes;
    om_prediction *top = allocated(calloc((size_t)count, sizeof *top));

    for (int i = 1; i < call->operand_count && flush_output(); i++) {
        const char *file = call->operands[i];
        if (classify(model, file, count, top) != STATUS_OK) {
            status = STATUS_FAILURE;
        } else if (call->json) {
            report_json(file, top, count);
        } else {
            report_text(file, top, count);
        }
    }
    free(top);
    om_model_destroy(model);
    return status;
}

const command classify_command = {
    .name = "classify",
    .summary = "Labels JPEG, PNG, WebP and BMP images.",
    .operands = "MODEL IMAGE...",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .example = "ommat classify microsoft/resnet-50 photo.jpg --top 3",
    .flags = {flags, exif_flags, size_flags, preprocessing_flags, device_flags},
    .run = run,
};
