/* Flags, and the kinds of value that they take. The program never calls setlocale, so numbers read
 * and print the same everywhere. */
#ifndef OM_CLI_FLAGS_H
#define OM_CLI_FLAGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct flag flag;

/* Stores text, which lasts until the command ends, in self->target. Returns an exit status. */
typedef int flag_reader(const flag *self, const char *text);

/* The name of choice number index, or NULL past the last. */
typedef const char *name_fn(int index);

/* A list of flags ends with one that has no name. */
struct flag {
    const char *name;
    const char *value; /* What the help calls its value; NULL for a switch. */
    const char *help;
    flag_reader *read;
    void *target;
    int32_t most;     /* For counts and numbers. */
    name_fn *choices; /* For read_choice, and for completion. */
};

typedef struct channel_values {
    bool given;
    float values[3];
} channel_values;

typedef struct given_number {
    bool given;
    double value;
} given_number;

enum { MAX_REPEATS = 256 };

typedef struct text_list {
    size_t count;
    const char *items[MAX_REPEATS];
} text_list;

flag_reader read_switch;   /* bool */
flag_reader read_text;     /* const char * */
flag_reader read_repeated; /* text_list */
flag_reader read_count;    /* int32_t, from 1 to self->most */
flag_reader read_number;   /* given_number, from 0 to self->most */
flag_reader read_positive; /* given_number, likewise but not 0 */
flag_reader read_fraction; /* given_number, from 0 to 0.99 */
flag_reader read_choice;   /* int, the index of one of self->choices */
flag_reader read_seed;     /* uint64_t */
flag_reader read_channels; /* channel_values: "R,G,B" from 0 to 1, or one for all three */

/* All the names, between commas. It lasts until the next call. */
const char *joined(name_fn *name);

#endif
