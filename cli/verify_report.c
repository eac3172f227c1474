/* Results, for people. */
#include "output.h"
#include "verify.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

tally tally_of(const matrix *self) {
    tally sum = {0};
    for (const cell *each = self->cells; each < self->cells + self->count; each++) {
        sum.passed += each->verdict == OM_VERDICT_PASSED;
        sum.failed += each->verdict == OM_VERDICT_FAILED;
        sum.skipped += each->verdict == OM_VERDICT_SKIPPED;
    }
    return sum;
}

static bool is_printable(const char *text) {
    char *escaped = printable(text);
    bool same = strcmp(escaped, text) == 0;
    free(escaped);
    return same;
}

/* As one word for a shell. Bash's $'' spells out what a terminal must not be sent. */
static void write_word(FILE *out, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,";
    if (*text && !text[strspn(text, plain)]) {
        fputs(text, out);
        return;
    }
    bool spells_out = !is_printable(text);
    fputs(spells_out ? "$'" : "'", out);
    for (; *text; text++) {
        if (spells_out && !strchr(plain, *text)) {
            fprintf(out, "\\x%02x", (unsigned char)*text);
        } else if (*text == '\'') {
            fputs("'\\''", out);
        } else {
            fputc(*text, out);
        }
    }
    fputc('\'', out);
}

static void write_number(FILE *out, const char *name, given_number number) {
    char text[32];
    snprintf(text, sizeof text, "%g", number.value);
    if (number.given) {
        fprintf(out, " --%s %.*g", name, strtod(text, NULL) == number.value ? 6 : 17, number.value);
    }
}

static void write_count(FILE *out, const char *name, uint64_t count) {
    if (count) {
        fprintf(out, " --%s %" PRIu64, name, count);
    }
}

static void write_command(FILE *out, const verify_request *request, const cell *failed) {
    static const char *const variables[] = {"OMMAT_ISA", "OMMAT_VULKAN_DISABLE", NULL};
    for (const char *const *name = variables; *name; name++) {
        const char *value = getenv(*name);
        if (value) {
            fprintf(out, "%s=", *name);
            write_word(out, value);
            fputc(' ', out);
        }
    }
    write_word(out, program_invocation_name);
    const char *source = failed->which->source;
    fputs(!source ? " verify --filter " : *source == '-' ? " verify ./" : " verify ", out);
    write_word(out, source ? source : failed->id);
    fprintf(out, " --device %s --precision %s", failed->device,
            om_precision_name(failed->precision));
    write_count(out, "seed", request->seed);
    write_count(out, "threads", (uint64_t)request->threads);
    write_count(out, "batch", (uint64_t)request->batch_size);
    write_count(out, "size", (uint64_t)request->side);
    write_number(out, "atol", request->atol);
    write_number(out, "rtol", request->rtol);
    write_number(out, "timeout", request->timeout);
}

static void write_lines(FILE *out, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = allocated(strndup(text, length));
        char *escaped = printable(line);
        fprintf(out, "  %s\n", escaped);
        free(escaped);
        free(line);
        text += length + (text[length] != '\0');
    }
}

char *describe_failure(const verify_request *request, const cell *failed) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    write_lines(out, failed->message);
    write_lines(out, failed->cause);
    write_lines(out, failed->printed);
    fputs("  repeat: ", out);
    write_command(out, request, failed);
    fputc('\n', out);
    return allocated(fclose(out) == 0 ? text : NULL);
}

void print_cell(FILE *stream, const verify_request *request, const cell *done) {
    char *id = printable(done->id);
    char *details = NULL;
    if (done->verdict == OM_VERDICT_PASSED) {
        fprintf(stream, "PASS %s\n", id);
    } else if (done->verdict == OM_VERDICT_SKIPPED) {
        details = printable(done->message);
        fprintf(stream, "SKIP %s: %s\n", id, details);
    } else {
        details = describe_failure(request, done);
        fprintf(stream, "FAIL %s\n%s", id, details);
    }
    free(details);
    free(id);
}
