/* Stands in for this folder where OMMAT_ONNX is off. */
#include "core/error.h"

#include <ommat/verify.h>

static om_status refuse(void) {
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "this build cannot verify (OMMAT_ONNX is off)");
}

om_status om_verify_list(const char *source, om_verify_suite **suite) {
    (void)source;
    if (suite) {
        *suite = NULL;
    }
    return refuse();
}

void om_verify_suite_destroy(om_verify_suite *suite) {
    (void)suite;
}

const om_verify_case *om_verify_case_at(const om_verify_suite *suite, int32_t index) {
    (void)suite;
    (void)index;
    return NULL;
}

om_status om_verify_precision(const om_verify_case *which, om_precision *precision) {
    (void)which;
    (void)precision;
    return refuse();
}

om_status om_verify_run(const om_verify_case *which, const om_verify_options *options,
                        om_verify_result *result) {
    (void)which;
    (void)options;
    (void)result;
    return refuse();
}
