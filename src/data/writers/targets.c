#include "data/writers/targets.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"
#include "data/readers/class_files.h"
#include "data/readers/fields.h"
#include "data/readers/handle.h"
#include "data/readers/index_names.h"
#include "data/readers/listing.h"
#include "data/readers/splits.h"
#include "data/writers/writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether path, which need not exist, is in folder at any depth. */
static bool is_inside(const char *path, const char *folder) {
    om_path above;
    om_path real;
    if (om_path_format(&above, "%s%s", path[0] == '/' ? "" : "./", path) != OM_OK) {
        return false;
    }
    for (char *slash = NULL; !realpath(above.text, real.text); *slash = '\0') {
        if (!(slash = strrchr(above.text, '/'))) {
            return false;
        }
    }
    for (char *slash = NULL; !om_is_same_file(real.text, folder); *slash = '\0') {
        if (!(slash = strrchr(real.text, '/'))) {
            return false;
        }
    }
    return true;
}

static bool belongs_to(const char *target, const om_source *source) {
    om_path index;
    const om_dataset *dataset = source->dataset;
    const char *classes = dataset->options.classes_file;
    return om_is_same_file(target, source->path) ||
           (source->index_path && om_is_same_file(target, source->index_path)) ||
           (classes && om_is_same_file(target, classes)) ||
           (dataset->reader->indexed && om_usual_index_path(source->path, &index) == OM_OK &&
            om_is_same_file(target, index.text));
}

static om_status check_target(const om_dataset *whole, const om_path *target) {
    bool exists = om_path_exists(target);
    for (int64_t i = 0; target->text[0] && i < whole->source_count; i++) {
        const om_source *source = &whole->sources[i];
        if (exists && belongs_to(target->text, source)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "%s is part of the input: choose another output",
                           target->text);
        }
        if (whole->reader == &om_folder_reader && is_inside(target->text, source->path)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "%s is inside the input, %s: choose another output",
                           target->text, source->path);
        }
    }
    if (exists && om_is_folder(target->text)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s is a folder: choose another output", target->text);
    }
    return OM_OK;
}

static om_status check_replaceable(const om_format *format, const om_path *data) {
    om_file_kind kind = {.empty = true};
    OM_TRY(om_path_exists(data) ? om_identify_file(data->text, &kind) : OM_OK);
    if (!kind.empty && kind.by_content != format->reader) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s exists and is not in the format %s: remove it, or choose another output",
                       data->text, format->reader->name);
    }
    return OM_OK;
}

/* The start of a file's first line; empty if there is no file. */
static om_status read_first_line(const om_path *path, char line[OM_HEAD_BYTES + 1]) {
    memset(line, 0, OM_HEAD_BYTES + 1);
    if (!om_path_exists(path)) {
        return OM_OK;
    }
    om_file file;
    om_status status = om_file_open(AT_FDCWD, path->text, &file);
    if (status == OM_OK) {
        status = om_file_read(&file, 0, line, (size_t)om_min(file.size, OM_HEAD_BYTES));
    }
    om_file_close(&file);
    line[strcspn(line, "\r\n")] = '\0';
    return om_blame(status, path->text);
}

/* Whether an index's first line is for a record at offset 0, in the writer's form. */
static bool starts_index(const om_writer *writer, const char *line) {
    double first = 0;
    double second = 0;
    return om_take_number(&line, &first) && om_take_number(&line, &second) && !*line &&
           (writer->index_has_sizes ? first == 0 && second > 0 : second == 0);
}

/* train.idx may be DALI's for train.tfrecord, and so is not train.rec's to replace. */
static om_status check_companions(const om_writer *writer, const om_targets *targets) {
    char line[OM_HEAD_BYTES + 1];
    OM_TRY(read_first_line(&targets->index, line));
    if (om_path_exists(&targets->index) &&
        !(om_path_exists(&targets->data) && starts_index(writer, line))) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s exists and is not the index of %s: remove it, or choose another output",
                       targets->index.text, targets->data.text);
    }
    OM_TRY(read_first_line(&targets->classes, line));
    if (om_path_exists(&targets->classes) && strcmp(line, OM_PACKED_CLASSES_TITLE) != 0) {
        return OM_FAIL(
            OM_ERROR_ARGUMENT,
            "%s exists and was not written by packing: remove it, or choose another output",
            targets->classes.text);
    }
    return OM_OK;
}

static om_status check_same_format(const om_format *format, const char *path) {
    om_file_kind kind = {0};
    om_status status = om_identify_file(path, &kind);
    if (status == OM_OK && kind.by_content && kind.by_content != format->reader) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s has the format %s, and would stay beside the new %s files, but a data "
                       "set has only one: remove it, or choose another output",
                       path, kind.by_content->name, format->reader->name);
    }
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

/* For a folder that will be opened as one data set. What cannot be read is passed over.
 * NOLINTNEXTLINE(misc-no-recursion): it goes one level down. */
static om_status check_one_format(const om_format *format, const char *folder, bool has_splits) {
    om_listing listing = {0};
    om_path path;
    om_status status = om_is_folder(folder) ? om_list_folder(folder, &listing) : OM_OK;
    status = status == OM_ERROR_MEMORY ? status : OM_OK;
    for (int64_t i = 0; status == OM_OK && i < listing.others.count; i++) {
        status = om_path_join(&path, folder, om_strings_at(&listing.others, i));
        status = status == OM_OK ? check_same_format(format, path.text) : status;
    }
    for (int64_t i = 0; has_splits && status == OM_OK && i < listing.folders.count; i++) {
        const char *name = om_strings_at(&listing.folders, i);
        if (om_part_mentioned(name)) {
            status = om_path_join(&path, folder, name);
            status = status == OM_OK ? check_one_format(format, path.text, false) : status;
        }
    }
    om_listing_free(&listing);
    return status;
}

om_status om_choose_targets(const om_dataset *dataset, const om_format *format, const char *out,
                            const char *split, om_targets *targets) {
    const om_writer *writer = format->writer;
    bool has_splits = split != NULL;
    bool into_folder = om_ends_with(out, "/") || om_is_folder(out);
    split = split || writer->file_in_folder || !into_folder ? split : om_part_name(OM_PART_NONE);
    if ((split || writer->file_in_folder) && !om_is_folder(out) && access(out, F_OK) == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s is a file, but this output is a folder", out);
    }
    om_path *shown = &targets->shown;
    OM_TRY(om_path_format(shown, "%s", out));
    if (split) {
        OM_TRY(om_path_join(shown, out, split));
        OM_TRY(om_path_format(shown, "%s%s", shown->text, writer->suffix));
    }
    targets->data = *shown;
    targets->index.text[0] = '\0';
    OM_TRY(writer->file_in_folder
               ? om_path_join(&targets->data, shown->text, writer->file_in_folder)
               : om_usual_index_path(shown->text, &targets->index));
    OM_TRY(om_path_format(&targets->classes, "%s" OM_PACKED_CLASSES_SUFFIX, targets->data.text));
    OM_TRY(check_target(dataset->whole, &targets->data));
    OM_TRY(check_target(dataset->whole, &targets->index));
    OM_TRY(check_target(dataset->whole, &targets->classes));
    OM_TRY(check_replaceable(format, &targets->data));
    OM_TRY(has_splits || writer->file_in_folder ? check_one_format(format, out, has_splits)
                                                : OM_OK);
    return check_companions(writer, targets);
}

om_status om_check_no_stale_split(const om_format *format, const char *out, const char *split) {
    om_path path;
    OM_TRY(om_path_join(&path, out, split));
    OM_TRY(om_path_format(&path, "%s%s", path.text, format->writer->suffix));
    if (om_path_exists(&path)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s would stay, and pass for a part of the new data: remove it, or choose "
                       "another output",
                       path.text);
    }
    return OM_OK;
}
