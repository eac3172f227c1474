/* Results as JUnit's XML. */
#include "output.h"
#include "output_file.h"
#include "verify.h"

#include <stdlib.h>
#include <string.h>

/* Of text that is printable, but for its line ends. XML also lacks U+FFFE and U+FFFF. */
static void write_escaped(FILE *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"", *text)) {
            fprintf(out, "&#%d;", *text);
        } else if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            text += 2;
            fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)*text);
        } else {
            fputc(*text, out);
        }
    }
}

static void write_attribute(FILE *out, const char *name, const char *text) {
    char *escaped = printable(text);
    fprintf(out, " %s=\"", name);
    write_escaped(out, escaped);
    fputc('"', out);
    free(escaped);
}

static void write_case(FILE *out, const verify_request *request, const cell *done) {
    fputs("    <testcase", out);
    write_attribute(out, "name", done->id);
    fprintf(out, " classname=\"%s.%s\" time=\"%.3f\"", done->device,
            om_precision_name(done->precision), done->seconds);
    if (done->verdict == OM_VERDICT_PASSED) {
        fputs("/>\n", out);
        return;
    }
    const char *element = done->verdict == OM_VERDICT_SKIPPED ? "skipped"
                          : done->is_error                    ? "error"
                                                              : "failure";
    fprintf(out, ">\n      <%s", element);
    write_attribute(out, "message", done->message);
    fputc('>', out);
    if (done->verdict == OM_VERDICT_FAILED) {
        char *details = describe_failure(request, done);
        write_escaped(out, details);
        free(details);
    }
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

static void write_document(FILE *out, const verify_request *request, const matrix *done) {
    tally sum = tally_of(done);
    int errors = 0;
    double seconds = 0;
    for (int i = 0; i < done->count; i++) {
        errors += done->cells[i].is_error;
        seconds += done->cells[i].seconds;
    }
    char totals[160];
    snprintf(totals, sizeof totals,
             "tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\"", done->count,
             sum.failed - errors, errors, sum.skipped, seconds);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
            "  <testsuite name=\"ommat verify\" %s>\n",
            totals, totals);
    for (int i = 0; i < done->count; i++) {
        write_case(out, request, &done->cells[i]);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}

int write_junit(const char *path, const verify_request *request, const matrix *done) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    write_document(out, request, done);
    bool whole = !ferror(out);
    whole = fclose(out) == 0 && whole;
    int status = write_file(path, allocated(whole ? text : NULL));
    free(text);
    return status;
}
