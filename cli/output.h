/* What the program prints. Names from outside go through printable() or json_text(). */
#ifndef OM_CLI_OUTPUT_H
#define OM_CLI_OUTPUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { STATUS_OK = 0, STATUS_FAILURE = 1, STATUS_USAGE = 2 };

/* Returns an allocation's result, or ends the program if that is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *block);

/* A new string in which control characters, and bytes that are not UTF-8, read \xNN. */
char *printable(const char *text);

/* Writes printable(text) to standard output, padded with spaces to width. */
void print_text(const char *text, int width);

/* A JSON string in which bytes that are not UTF-8 read \xNN; null for NULL. */
json_t *json_text(const char *text);

/* null, unless number is finite. */
json_t *json_figure(double number);

/* Sizes, and a rank, of -1 are open: null in JSON; in words N for the first, and otherwise ?. */
typedef struct shape_words {
    char text[128];
} shape_words;
json_t *json_shape(int rank, const int64_t *dims);
shape_words shape_in_words(int rank, const int64_t *dims);

/* Writes value as one line of standard output, and releases it. */
void print_json(json_t *value);

/* Writes one line to standard error. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* The same for the reason that the program fails. The first one is kept. */
__attribute__((format(printf, 1, 2))) void complain_of_failure(const char *format, ...);
const char *first_failure(void);

/* Complains and yields status. A macro, so that analysers see the value. */
#define FAIL(status, ...) (complain_of_failure(__VA_ARGS__), (status))

/* Makes complaints and progress print nothing, or print again. */
void set_silent(bool on);
bool is_silent(void);

/* Flushes standard output. Returns false, and complains once, if anything written was lost. */
bool flush_output(void);

#endif
