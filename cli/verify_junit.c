/* Results as JUnit's XML. */
#include "output.h"
#include "output_file.h"
#include "verify.h"

#include <mxml.h>
#include <stdlib.h>

/* Mini-XML passes control characters and bad UTF-8 on, which no reader would take. */
static void set_text(mxml_node_t *node, const char *attribute, const char *text) {
    char *escaped = printable(text);
    mxmlElementSetAttr(node, attribute, escaped);
    free(escaped);
}

static void add_case(mxml_node_t *suite, const verify_request *request, const cell *done) {
    mxml_node_t *node = allocated(mxmlNewElement(suite, "testcase"));
    set_text(node, "name", done->id);
    mxmlElementSetAttrf(node, "classname", "%s.%s", done->device,
                        om_precision_name(done->precision));
    mxmlElementSetAttrf(node, "time", "%.3f", done->seconds);
    if (done->verdict == OM_VERDICT_PASSED) {
        return;
    }
    const char *outcome = done->verdict == OM_VERDICT_SKIPPED ? "skipped"
                          : done->is_error                    ? "error"
                                                              : "failure";
    node = allocated(mxmlNewElement(node, outcome));
    set_text(node, "message", done->message);
    if (done->verdict == OM_VERDICT_FAILED) {
        char *details = describe_failure(request, done);
        allocated(mxmlNewOpaque(node, details));
        free(details);
    }
}

static mxml_node_t *add_totals(mxml_node_t *parent, const char *element, const matrix *done) {
    tally sum = tally_of(done);
    int errors = 0;
    double seconds = 0;
    for (int i = 0; i < done->count; i++) {
        errors += done->cells[i].is_error;
        seconds += done->cells[i].seconds;
    }
    mxml_node_t *node = allocated(mxmlNewElement(parent, element));
    mxmlElementSetAttr(node, "name", "ommat verify");
    mxmlElementSetAttrf(node, "tests", "%d", done->count);
    mxmlElementSetAttrf(node, "failures", "%d", sum.failed - errors);
    mxmlElementSetAttrf(node, "errors", "%d", errors);
    mxmlElementSetAttrf(node, "skipped", "%d", sum.skipped);
    mxmlElementSetAttrf(node, "time", "%.3f", seconds);
    return node;
}

int write_junit(const char *path, const verify_request *request, const matrix *done) {
    mxml_node_t *document = allocated(mxmlNewXML("1.0"));
    mxml_node_t *suite = add_totals(add_totals(document, "testsuites", done), "testsuite", done);
    for (int i = 0; i < done->count; i++) {
        allocated(mxmlNewOpaque(suite, "\n"));
        add_case(suite, request, &done->cells[i]);
    }
    mxmlSetWrapMargin(0); /* A line for each case, however long. */
    char *text = allocated(mxmlSaveAllocString(document, MXML_NO_CALLBACK));
    int status = write_file(path, text);
    free(text);
    mxmlDelete(document);
    return status;
}
