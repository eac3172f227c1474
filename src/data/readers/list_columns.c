#include "data/readers/list_columns.h"

#include "core/error.h"
#include "core/text.h"
#include "data/readers/fields.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_HEADING_BYTES = 1024, MAX_COLUMNS = 64 };

/* Returns NULL after the last. */
static char *take_cell(char **rest, char separator) {
    if (!*rest) {
        return NULL;
    }
    char *cell = *rest + strspn(*rest, " ");
    char *after_quotes = cell[0] == '"' ? om_unquote(cell) : NULL;
    *rest = strchr(after_quotes ? after_quotes : cell, separator);
    if (*rest) {
        *(*rest)++ = '\0';
    }
    return om_trim_fields(cell);
}

/* The column of the first of the words that heads one, or -1. */
static int find_column(char *const *cells, const char *const *words) {
    for (; *words; words++) {
        for (int i = 0; cells[i]; i++) {
            if (strcasecmp(cells[i], *words) == 0) {
                return i;
            }
        }
    }
    return -1;
}

om_status om_read_list_heading(const char *line, om_list_columns *columns, bool *is_heading) {
    char copy[MAX_HEADING_BYTES];
    snprintf(copy, sizeof copy, "%s", line);
    om_list_columns found = {.separator = copy[strcspn(copy, "\t,;|")]};
    char *cells[MAX_COLUMNS + 1] = {0};
    int count = 0;
    for (char *rest = copy; found.separator && rest && count < MAX_COLUMNS; count++) {
        cells[count] = take_cell(&rest, found.separator);
    }
    found.path = find_column(cells, OM_WORDS("path", "filepath", "filepaths", "file_path", "file",
                                             "image_path", "filename", "file_name", "image"));
    found.label = find_column(cells, OM_WORDS("label", "labels", "class", "class_name", "category",
                                              "target", "class_id"));
    *is_heading = found.path >= 0 && found.label >= 0;
    if (!*is_heading || (count == 2 && found.path == 0)) {
        return OM_OK;
    }
    int split = find_column(cells, OM_WORDS("split", "subset", "data set", "is_valid"));
    if (split >= 0) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "the column \"%s\" suggests several splits: make a list of each, without it",
                       cells[split]);
    }
    *columns = found;
    return OM_OK;
}

om_list_line om_split_list_row(char *line, const om_list_columns *columns) {
    char *nothing = strchr(line, '\0');
    om_list_line split = {.path = nothing, .label = nothing};
    char *cell = NULL;
    for (int i = 0; (cell = take_cell(&line, columns->separator)); i++) {
        split.path = i == columns->path ? cell : split.path;
        split.label = i == columns->label ? cell : split.label;
    }
    return split;
}
