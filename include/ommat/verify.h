/** Conformance: whether a device gives the right answers. A case passes when
 *  |expected - got| <= atol + rtol * |expected| for every element. */
#ifndef OMMAT_VERIFY_H
#define OMMAT_VERIFY_H

#include <ommat/device.h>

/** A list of cases. */
typedef struct om_verify_suite om_verify_suite;

/** What a case runs, and what it is compared with. */
typedef enum om_case_kind {
    OM_CASE_BUILT_IN = 0, /**< Some ops, against the "reference" device. */
    OM_CASE_FOLDER = 1,   /**< A model with inputs and outputs, in ONNX's test-data layout. */
    OM_CASE_MODEL = 2,    /**< A model on drawn inputs, step by step against "reference". */
} om_case_kind;

/** One case. The suite owns it, and later releases may add fields. */
typedef struct om_verify_case {
    const char *name;   /**< "conv/3x3", or a folder's or a file's own name. It seeds the inputs. */
    const char *source; /**< The case's folder or model; NULL if it is built in. */
    om_case_kind kind;
    bool nightly; /**< A built-in case that is large. */
} om_verify_case;

/** Lists the built-in cases for NULL. Any other source is a folder with test_data_set_0 in it, a
 *  folder of such folders, or else the name of a model. It loads no model and opens no device. */
OM_API om_status om_verify_list(const char *source, om_verify_suite **suite);

/** Frees a suite and its cases. NULL is allowed. */
OM_API void om_verify_suite_destroy(om_verify_suite *suite);

/** Case number index, or NULL past the last. The order is the same on every machine. */
OM_API const om_verify_case *om_verify_case_at(const om_verify_suite *suite, int32_t index);

/** Sets OM_PRECISION_INT8 for a case that runs in that alone, and OM_PRECISION_F32 for one that
 *  runs in any of the others. It loads the case's model, and fails if that does. */
OM_API om_status om_verify_precision(const om_verify_case *which, om_precision *precision);

typedef struct om_verify_options {
    size_t size;                     /**< Set by OM_VERIFY. */
    const om_device_options *device; /**< NULL means all defaults. */
    /** NULL means the precision's own, with integers exact. One that is given holds for them too.
     */
    const double *atol, *rtol;
    uint64_t seed;      /**< Mixed with the case's name. */
    int32_t batch_size; /**< For a model's first dimension, if that is open. 0 means 1. */
    int32_t image_size; /**< For its other open ones. 0 means its own image size, or else 32. */
} om_verify_options;

#define OM_VERIFY(...) (&(om_verify_options){.size = sizeof(om_verify_options), __VA_ARGS__})

/** How a case ended. */
typedef enum om_verdict {
    OM_VERDICT_FAILED = 0,
    OM_VERDICT_PASSED = 1,
    OM_VERDICT_SKIPPED = 2, /**< A case folder's model was refused as OM_ERROR_UNSUPPORTED. */
} om_verdict;

/** A verdict, and where a failure arose. Each text is one line, or empty. */
typedef struct om_verify_result {
    size_t size; /**< Set it to sizeof(om_verify_result). */
    om_verdict verdict;
    int32_t step;       /**< The plan's first that diverges, from 1; or 0. */
    char message[1536]; /**< The worst element, or an error, or why it was skipped. */
    char cause[1024];   /**< Where a difference arises, in words. */
    char layer[64];     /**< That step's, as in a profile. */
    char kernel[64];    /**< Likewise. */
    char pass[32];      /**< The first pass after which the plan diverges. */
} om_verify_result;

/** Runs a case. Whatever is wrong with the case or the device is a verdict, so this fails only for
 *  wrong arguments. */
OM_API om_status om_verify_run(const om_verify_case *which, const om_verify_options *options,
                               om_verify_result *result);

#endif
