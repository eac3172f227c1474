/* One run of a case. Each kind of case returns OM_OK once it has compared, with any difference in
 * the result's message. */
#ifndef OM_TASKS_VERIFY_TRIAL_H
#define OM_TASKS_VERIFY_TRIAL_H

#include "tasks/verify/compare.h"

#include <ommat/model.h>
#include <ommat/verify.h>

typedef struct om_trial {
    const om_verify_case *which;
    om_verify_options options;
    om_device_options device;
    om_tolerance tolerance;
    uint64_t key; /* For all that it draws. */
    om_verify_result *result;
} om_trial;

static inline bool om_trial_has_failed(const om_trial *trial) {
    return trial->result->message[0] != '\0';
}

/* A precision's, but for what the options give. */
om_tolerance om_tolerance_of(om_precision precision, const om_verify_options *options);

/* Formats one line into an array of the result. */
#define OM_SAY(array, ...) om_say((array), sizeof(array), __VA_ARGS__)
__attribute__((format(printf, 3, 4))) void om_say(char *text, size_t size, const char *format, ...);

om_status om_verify_built_in(const om_trial *trial);
om_status om_verify_folder(const om_trial *trial);
om_status om_verify_model(const om_trial *trial);

/* A new list of NULLs, or NULL; and its end, with that of the tensors in it. */
om_tensor **om_trial_tensors_new(int count);
void om_trial_tensors_free(om_tensor **list, int count);

#endif
