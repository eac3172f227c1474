#include "data/readers/class_files.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "data/readers/fields.h"
#include "data/readers/string_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char from_one[] = "# The labels may count from 1.";

/* The label with which a line starts, or -1. *rest is what follows it. */
static int32_t leading_label(const char *line, const char **rest) {
    size_t digits = strspn(line, "0123456789");
    *rest = line + digits;
    return digits > 0 && digits <= 9 ? (int32_t)strtol(line, NULL, 10) : -1;
}

static const char *after_separators(const char *text) {
    return text + strspn(text, OM_SEPARATORS ":");
}

/* Names such as "10 euro" and "2 stars" start with numbers too. So after a mere space the numbers
 * must count up from 0 or 1, and the rest must differ. */
static bool is_numbered(const om_strings *lines) {
    const char *rest = NULL;
    int32_t first = leading_label(om_strings_at(lines, 0), &rest);
    const char *previous = "";
    for (int64_t i = 0; i < lines->count; i++) {
        int32_t label = leading_label(om_strings_at(lines, i), &rest);
        const char *name = after_separators(rest);
        bool only_spaces = name == rest + strspn(rest, " ");
        bool counts_up = first <= 1 && label == first + i && strcmp(name, previous) != 0;
        if (label < 0 || name == rest || !*name || (only_spaces && !counts_up)) {
            return false;
        }
        previous = name;
    }
    return true;
}

/* Turns "ants,0" into "0,ants", if that makes the lines numbered. */
static om_status put_labels_first(om_strings *lines) {
    om_strings turned = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < lines->count; i++) {
        const char *line = om_strings_at(lines, i);
        int label = (int)strlen(line);
        while (label > 0 && isdigit((unsigned char)line[label - 1])) {
            label--;
        }
        int end = label;
        while (end > 0 && strchr(OM_SEPARATORS ":", line[end - 1])) {
            end--;
        }
        char *text =
            om_string_format("%s%.*s%.*s", line + label, label - end, line + end, end, line);
        status = text ? om_strings_add(&turned, end < label && line[label] ? text : "")
                      : OM_ERROR_MEMORY;
        om_free(text);
    }
    if (status == OM_OK && is_numbered(&turned)) {
        om_strings_free(lines);
        *lines = turned;
    } else {
        om_strings_free(&turned);
    }
    return status;
}

static om_status gather_lines(const char *path, char *text, om_strings *lines, int64_t *gap) {
    int64_t blank = 0;
    int64_t number = 1;
    for (char *line = NULL; (line = om_text_next_line(&text)); number++) {
        line = om_trim_fields(line);
        if (*line) {
            *gap = *gap ? *gap : blank;
            OM_TRY(om_strings_add(lines, line));
        } else if (lines->count > 0 && !blank) {
            blank = number;
        }
    }
    return lines->count ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "%s: it names no class", path);
}

static om_status state_lines(const char *path, const om_strings *lines, int64_t gap,
                             om_classes *classes) {
    bool numbered = is_numbered(lines);
    if (gap && !numbered) {
        return om_blame_line(OM_FAIL(OM_ERROR_FORMAT, "a blank line may or may not stand for a "
                                                      "label: remove it, or give it a name"),
                             path, gap);
    }
    for (int64_t i = 0; i < lines->count; i++) {
        const char *text = om_strings_at(lines, i);
        int32_t label = numbered ? leading_label(text, &text) : (int32_t)i;
        char *name = (char *)(numbered ? after_separators(text) : text);
        if (name[0] == '"' && om_ends_with(name, "\"")) {
            om_unquote(name);
        }
        if (om_classes_find(classes, label)) {
            return OM_FAIL(OM_ERROR_FORMAT, "%s: it names label %d twice", path, label);
        }
        OM_TRY(
            om_blame(om_classes_state(classes, label, om_as_bytes(name), om_as_bytes(NULL)), path));
    }
    return OM_OK;
}

om_status om_read_classes_file(const char *path, om_classes *classes) {
    char *text = NULL;
    OM_TRY(om_blame(om_text_read(path, &text), path));
    om_strings lines = {0};
    int64_t gap = 0;
    om_status status = gather_lines(path, text, &lines, &gap);
    status = status == OM_OK && !is_numbered(&lines) ? put_labels_first(&lines) : status;
    status = status == OM_OK ? state_lines(path, &lines, gap, classes) : status;
    om_strings_free(&lines);
    om_free(text);
    return status;
}

/* A folder's name may hold any byte, so all but printable ASCII is written as %XX. */
static void write_field(FILE *stream, const char *text) {
    fputc('\t', stream);
    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++) {
        fprintf(stream, *c < ' ' || *c > '~' || *c == '%' ? "%%%02X" : "%c", *c);
    }
}

static om_byte_string read_field(char **rest) {
    char *field = strsep(rest, "\t");
    char *to = field;
    for (const char *from = field; from && *from; to++) {
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) &&
            isxdigit((unsigned char)from[2])) {
            *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 3;
        } else {
            *to = *from++;
        }
    }
    return (om_byte_string){(uint8_t *)field, field ? (size_t)(to - field) : 0};
}

void om_write_packed_classes(FILE *stream, const om_packed_heading *heading,
                             const om_classes *classes) {
    fprintf(stream, OM_PACKED_CLASSES_TITLE "\n" OM_PACKED_COUNTS "\n", heading->records,
            heading->bytes);
    if (heading->may_count_from_one) {
        fprintf(stream, "%s\n", from_one);
    }
    for (int32_t i = 0; i < classes->count; i++) {
        fprintf(stream, "%d", classes->items[i].label);
        write_field(stream, classes->items[i].name);
        write_field(stream, classes->items[i].wordnet_id);
        fputc('\n', stream);
    }
}

static om_status read_packed_line(char *line, om_classes *classes) {
    const char *after = NULL;
    long label = strtol(line, (char **)&after, 10);
    if (after == line || label < 0 || label > INT32_MAX || (*after && *after != '\t')) {
        return OM_FAIL(OM_ERROR_FORMAT, "not a label, a tab and a name");
    }
    strsep(&line, "\t");
    om_byte_string name = read_field(&line);
    return om_classes_state(classes, (int32_t)label, name, read_field(&line));
}

/* Reads the number that follows the words, and moves past both. */
static bool take_after(char **text, const char *words, int64_t *number) {
    if (!om_starts_with(*text, words) || !isdigit((unsigned char)(*text)[strlen(words)])) {
        return false;
    }
    *number = strtoll(*text + strlen(words), text, 10);
    return true;
}

static om_status read_heading(char **rest, om_packed_heading *heading) {
    *heading = (om_packed_heading){0};
    char *line = om_text_next_line(rest);
    if (!line || strcmp(line, OM_PACKED_CLASSES_TITLE) != 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "it does not start with \"" OM_PACKED_CLASSES_TITLE "\"");
    }
    line = om_text_next_line(rest);
    if (!line || !take_after(&line, "# For ", &heading->records) ||
        !take_after(&line, " records in ", &heading->bytes)) {
        return OM_FAIL(
            OM_ERROR_FORMAT,
            "line 2 does not say which records it is for: remove the file, or pack them again");
    }
    return OM_OK;
}

om_status om_read_packed_classes(const char *path, om_packed_heading *heading,
                                 om_classes *classes) {
    char *text = NULL;
    OM_TRY(om_blame(om_text_read_up_to(path, 1 << 30, &text), path));
    char *rest = text;
    char *line = NULL;
    om_status status = om_blame(read_heading(&rest, heading), path);
    for (int64_t number = 3; status == OM_OK && (line = om_text_next_line(&rest)); number++) {
        heading->may_count_from_one |= strcmp(line, from_one) == 0;
        if (*line && *line != '#') {
            status = om_blame_line(read_packed_line(line, classes), path, number);
        }
    }
    om_free(text);
    return status;
}
