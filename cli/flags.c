#include "flags.h"

#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int read_switch(const flag *self, const char *text) {
    (void)text;
    *(bool *)self->target = true;
    return STATUS_OK;
}

int read_text(const flag *self, const char *text) {
    if (!*text) {
        return FAIL(STATUS_USAGE, "--%s has an empty value", self->name);
    }
    *(const char **)self->target = text;
    return STATUS_OK;
}

int read_repeated(const flag *self, const char *text) {
    text_list *list = self->target;
    if (list->count == MAX_REPEATS) {
        return FAIL(STATUS_USAGE, "--%s can be given at most %d times", self->name, MAX_REPEATS);
    }
    list->items[list->count++] = text;
    return STATUS_OK;
}

/* popt's own integers would read 010 as eight. */
static bool parse_decimal(const char *text, uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

int read_count(const flag *self, const char *text) {
    uint64_t count = 0;
    if (!parse_decimal(text, &count) || count < 1 || count > (uint64_t)self->most) {
        return FAIL(STATUS_USAGE, "--%s takes a whole number from 1 to %d, not '%s'", self->name,
                    self->most, text);
    }
    *(int32_t *)self->target = (int32_t)count;
    return STATUS_OK;
}

static int read_up_to(const flag *self, const char *text, double most) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= most)) {
        return FAIL(STATUS_USAGE, "--%s takes a number from 0 to %g, not '%s'", self->name, most,
                    text);
    }
    *(given_number *)self->target = (given_number){true, value};
    return STATUS_OK;
}

int read_number(const flag *self, const char *text) {
    return read_up_to(self, text, self->most);
}

int read_positive(const flag *self, const char *text) {
    int status = read_number(self, text);
    return status == STATUS_OK && ((given_number *)self->target)->value == 0
               ? FAIL(STATUS_USAGE, "--%s must be above 0", self->name)
               : status;
}

int read_fraction(const flag *self, const char *text) {
    return read_up_to(self, text, 0.99);
}

const char *joined(name_fn *name) {
    static char list[1024];
    list[0] = '\0';
    for (int i = 0; name(i); i++) {
        size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "", name(i));
    }
    return list;
}

int read_choice(const flag *self, const char *text) {
    for (int i = 0; self->choices(i); i++) {
        if (strcmp(text, self->choices(i)) == 0) {
            *(int *)self->target = i;
            return STATUS_OK;
        }
    }
    return FAIL(STATUS_USAGE, "--%s '%s' is unknown; it takes: %s", self->name, text,
                joined(self->choices));
}

int read_seed(const flag *self, const char *text) {
    if (!parse_decimal(text, self->target)) {
        return FAIL(STATUS_USAGE, "--%s takes a whole number from 0 to 2^64 - 1, not '%s'",
                    self->name, text);
    }
    return STATUS_OK;
}

/* Returns how many numbers text holds between commas, or 0 if it holds anything else or more. */
static int parse_numbers(const char *text, float *numbers, int most) {
    for (int count = 0; count < most; count++) {
        char *end = NULL;
        numbers[count] = strtof(text, &end);
        if (end == text || !isfinite(numbers[count]) || (*end && *end != ',')) {
            return 0;
        }
        if (!*end) {
            return count + 1;
        }
        text = end + 1;
    }
    return 0;
}

int read_channels(const flag *self, const char *text) {
    channel_values *channels = self->target;
    int count = parse_numbers(text, channels->values, 3);
    if (count == 1) {
        channels->values[1] = channels->values[2] = channels->values[0];
    } else if (count != 3) {
        return FAIL(STATUS_USAGE, "--%s takes one number, or three as in 0.5,0.5,0.5, not '%s'",
                    self->name, text);
    }
    for (int i = 0; i < 3; i++) {
        float value = channels->values[i];
        if (value < 0 || value > 1) {
            return FAIL(STATUS_USAGE, "--%s is on a scale of 0 to 1, not '%s'%s", self->name, text,
                        value > 1 ? ": divide by 255" : "");
        }
    }
    channels->given = true;
    return STATUS_OK;
}
