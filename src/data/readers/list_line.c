#include "data/readers/list_line.h"

#include "data/readers/fields.h"
#include "data/readers/listing.h"

#include <string.h>

static bool split_mxnet_line(char *line, om_list_line *split) {
    char *first_tab = strchr(line, '\t');
    char *last_tab = strrchr(line, '\t');
    if (first_tab == last_tab || line + strspn(line, "0123456789") != first_tab) {
        return false;
    }
    *last_tab = '\0';
    if (om_count_numbers(first_tab + 1) == 0) {
        *last_tab = '\t';
        return false;
    }
    *split = (om_list_line){.path = om_trim_fields(last_tab + 1), .label = first_tab + 1};
    return true;
}

/* Paths and names may both hold spaces, so an image's suffix is the best sign. */
static char *find_path_end(char *line) {
    char *end = NULL;
    for (char *dot = strchr(line, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = om_image_suffix_length(dot);
        if (length > 0 && strchr(OM_SEPARATORS, dot[length])) {
            end = dot + length;
        }
    }
    for (const char *separator = "\t,; "; !end && *separator; separator++) {
        end = strrchr(line, *separator);
    }
    return end ? end : line + strlen(line);
}

om_list_line om_split_list_line(char *line) {
    om_list_line split = {0};
    if (split_mxnet_line(line, &split)) {
        return split;
    }
    char *end = line[0] == '"' ? om_unquote(line) : NULL;
    end = end ? end : find_path_end(line);
    char separator = end[strspn(end, " ")];
    bool in_columns = separator && strchr(OM_SEPARATORS, separator);
    char *label = end + strspn(end, OM_SEPARATORS);
    char *after_quotes = label[0] == '"' ? om_unquote(label) : NULL;
    split.more_columns = after_quotes
                             ? *after_quotes != '\0'
                             : in_columns && strchr(label, separator) && !om_count_numbers(label);
    split.label = label == end ? end : om_trim_fields(label);
    *end = '\0';
    split.path = om_trim_fields(line);
    return split;
}
