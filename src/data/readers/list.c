/* A text file that names an image on each line. An entry is the path and then, as a second string,
 * the label's text. */
#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"
#include "core/text.h"
#include "data/readers/fields.h"
#include "data/readers/handle.h"
#include "data/readers/image_file.h"
#include "data/readers/list_columns.h"
#include "data/readers/listing.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_LIST_BYTES = 1 << 30, FILES_TRIED = 16, LINES_PER_REPORT = 1 << 16 };

typedef struct parser {
    om_source *source;
    int64_t line;
    om_list_columns columns;
    bool has_heading;
    int64_t first_number_line, first_name_line; /* 0 until there is one. */
} parser;

static const char *label_text(const om_source *source, int64_t index) {
    const char *entry = om_strings_at(&source->entries, index);
    return entry + strlen(entry) + 1;
}

static bool exists(const om_source *source, const char *entry) {
    om_path path;
    return om_image_file_path(source, entry, &path) == OM_OK && om_path_exists(&path);
}

/* Lists made on Windows have backslashes, and macOS stores accents apart from their letters. */
static om_status find_spelling(const om_source *source, char **path, om_path *respelt) {
    bool plain = true;
    for (const char *c = *path; *c; c++) {
        plain &= *c != '\\' && !(*c & 0x80);
    }
    if (plain || exists(source, *path)) {
        return OM_OK;
    }
    for (char *backslash = *path; (backslash = strchr(backslash, '\\'));) {
        *backslash = '/';
    }
    for (om_spelling form = OM_COMPOSED; form <= OM_DECOMPOSED; form++) {
        char *text = NULL;
        OM_TRY(om_respell(*path, strlen(*path), form, &text));
        bool found = strcmp(*path, text) != 0 && exists(source, text) &&
                     om_path_format(respelt, "%s", text) == OM_OK;
        om_free(text);
        if (found) {
            *path = respelt->text;
            break;
        }
    }
    return OM_OK;
}

/* A comment, or a title or an unknown heading above the first sample. */
static bool is_remark(const parser *self, const om_list_line *line) {
    const om_source *source = self->source;
    bool heading = source->count == 0 && !self->has_heading && !om_is_image_name(line->path) &&
                   !om_is_other_image_name(line->path) && !strchr(line->path, '/');
    return (heading || line->path[0] == '#') && !exists(source, line->path);
}

static om_status add_line(parser *self, char *text) {
    om_source *source = self->source;
    bool is_heading = false;
    OM_TRY(source->count ? OM_OK : om_read_list_heading(text, &self->columns, &is_heading));
    if (is_heading) {
        self->has_heading = true;
        return OM_OK;
    }
    om_list_line line = self->columns.separator ? om_split_list_row(text, &self->columns)
                                                : om_split_list_line(om_trim_fields(text));
    if (!*line.path) {
        return *line.label ? OM_FAIL(OM_ERROR_FORMAT, "it has a label, but no path") : OM_OK;
    }
    om_path respelt;
    OM_TRY(find_spelling(source, &line.path, &respelt));
    if (is_remark(self, &line)) {
        return OM_OK;
    }
    if (line.more_columns) {
        return OM_FAIL(OM_ERROR_FORMAT, "more than two columns: give a path and a label, or a "
                                        "heading that has \"path\" and \"label\"");
    }
    int64_t *first =
        om_count_numbers(line.label) ? &self->first_number_line : &self->first_name_line;
    if (*line.label && *first == 0) {
        *first = self->line;
    }
    OM_TRY(om_strings_add(&source->entries, line.path));
    OM_TRY(om_bytes_append(&source->entries.text, line.label, strlen(line.label) + 1));
    source->count++;
    return OM_OK;
}

static om_status add_lines(parser *self, char *text) {
    int64_t length = (int64_t)strlen(text);
    char *rest = text;
    for (char *line = NULL; (line = om_text_next_line(&rest));) {
        if (self->line++ % LINES_PER_REPORT == 0) {
            OM_TRY(om_source_report_progress(self->source, line - text, length));
        }
        OM_TRY(om_blame_line(add_line(self, line), self->source->path, self->line));
    }
    return OM_OK;
}

static om_status add_labels(const parser *self) {
    om_source *source = self->source;
    if (self->first_name_line && self->first_number_line &&
        !source->dataset->options.classes_file) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s: the label on line %" PRId64 " is a number, but the one on line %" PRId64
                       " is a name: if all are meant as names, list them in a classes file",
                       source->path, self->first_number_line, self->first_name_line);
    }
    for (int64_t i = 0; i < source->count; i++) {
        const char *text = label_text(source, i);
        double number = 0;
        if (*text && self->first_name_line) {
            OM_TRY(om_source_add_named_label(source, text, strlen(text)));
        } else {
            bool one = om_take_number(&text, &number) && !*text;
            OM_TRY(om_source_add_label(source, one ? om_whole_label(number) : OM_NO_LABEL));
        }
    }
    return OM_OK;
}

/* A wrong root would otherwise show as a million bad samples. */
static om_status check_root(const om_source *source) {
    if (source->count == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: not a file list: no line names an image",
                       source->path);
    }
    for (int64_t i = 0; i < FILES_TRIED; i++) {
        if (exists(source, om_strings_at(&source->entries, source->count * i / FILES_TRIED))) {
            return OM_OK;
        }
    }
    om_path path;
    OM_TRY(om_image_file_path(source, om_strings_at(&source->entries, 0), &path));
    return OM_FAIL(OM_ERROR_IO,
                   "%s: the files that it lists are not there, such as %s: a line is a path and "
                   "then a label, and paths start from the list's folder unless a root is given",
                   source->path, path.text);
}

static om_status open_list(om_source *source) {
    const char *root = source->dataset->options.file_root;
    int folder_length = (int)(om_base_name(source->path) - source->path);
    source->details =
        root ? om_string_copy(root) : om_string_format("%.*s", folder_length, source->path);
    if (!source->details) {
        return OM_ERROR_MEMORY;
    }
    char *text = NULL;
    OM_TRY(om_blame(om_text_read_up_to(source->path, MAX_LIST_BYTES, &text), source->path));
    parser self = {.source = source};
    om_status status = add_lines(&self, text);
    om_free(text);
    OM_TRY(status);
    OM_TRY(check_root(source));
    return add_labels(&self);
}

static om_status read_listed(const om_source *source, int64_t index, om_contents *contents) {
    const char *text = label_text(source, index);
    for (double number = 0; om_take_number(&text, &number);) {
        OM_TRY(om_bytes_append(&contents->numbers, &(float){(float)number}, sizeof(float)));
    }
    return om_image_file_read(source, index, contents);
}

static void explain_no_label(const om_source *source, const om_contents *contents) {
    (void)contents;
    om_set_error("its line in %s has no label", source->path);
}

const om_reader om_list_reader = {
    .name = "list",
    .open = open_list,
    .read = read_listed,
    .explain_no_label = explain_no_label,
    .name_sample = om_image_file_name,
};
