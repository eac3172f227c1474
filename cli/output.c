#include "output.h"

#include "progress.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CHARACTER = 4, ESCAPE_LENGTH = 4 };

void *allocated(void *block) {
    if (!block) {
        fputs("ommat: out of memory\n", stderr);
        exit(STATUS_FAILURE);
    }
    return block;
}

/* The bytes of text's first character, or 0 if Jansson says that it is not UTF-8. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= strnlen(text, LONGEST_CHARACTER); length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

/* Terminals obey U+0080 to U+009F as well as ASCII's controls, and XML bars U+FFFE and U+FFFF. */
static bool starts_with_control(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0) ||
           (bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe);
}

static char *escape(const char *text, bool controls_too) {
    char *escaped = allocated(calloc(strlen(text) + 1, ESCAPE_LENGTH));
    for (char *end = escaped; *text;) {
        size_t length = character_length(text);
        if (length == 0 || (controls_too && starts_with_control(text))) {
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
        } else {
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    return escaped;
}

char *printable(const char *text) {
    return escape(text, true);
}

void print_text(const char *text, int width) {
    char *escaped = printable(text);
    printf("%-*s", width, escaped);
    free(escaped);
}

json_t *json_text(const char *text) {
    if (!text) {
        return json_null();
    }
    char *escaped = escape(text, false);
    json_t *string = allocated(json_string(escaped));
    free(escaped);
    return string;
}

json_t *json_figure(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_shape(int rank, const int64_t *dims) {
    json_t *list = rank < 0 ? json_null() : allocated(json_array());
    for (int axis = 0; axis < rank; axis++) {
        json_array_append_new(list,
                              dims[axis] < 0 ? json_null() : allocated(json_integer(dims[axis])));
    }
    return list;
}

shape_words shape_in_words(int rank, const int64_t *dims) {
    shape_words words = {"of any shape"};
    FILE *stream = rank < 0 ? NULL : allocated(fmemopen(words.text, sizeof words.text - 1, "w"));
    for (int axis = 0; axis < rank; axis++) {
        fputs(axis ? ", " : "[", stream);
        if (dims[axis] < 0) {
            fputc(axis ? '?' : 'N', stream);
        } else {
            fprintf(stream, "%lld", (long long)dims[axis]);
        }
    }
    if (stream) {
        fputs(rank ? "]" : "[]", stream);
        fclose(stream);
    }
    return words;
}

void print_json(json_t *value) {
    json_dumpf(allocated(value), stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
    putchar('\n');
    json_decref(value);
}

static bool silent;
static char *failure;

void set_silent(bool on) {
    silent = on;
}

bool is_silent(void) {
    return silent;
}

static char *say(const char *format, va_list arguments) {
    char *message = NULL;
    int length = vasprintf(&message, format, arguments);
    char *escaped = printable(allocated(length < 0 ? NULL : message));
    if (!silent) {
        progress_erase();
        fprintf(stderr, "ommat: %s\n", escaped);
    }
    free(escaped);
    return message;
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    free(say(format, arguments));
    va_end(arguments);
}

void complain_of_failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = say(format, arguments);
    va_end(arguments);
    free(failure ? message : NULL);
    failure = failure ? failure : message;
}

const char *first_failure(void) {
    return failure;
}

bool flush_output(void) {
    static bool lost;
    if (!lost && (fflush(stdout) != 0 || ferror(stdout))) {
        complain("cannot write to standard output: %s", strerror(errno));
        lost = true;
    }
    return !lost;
}
