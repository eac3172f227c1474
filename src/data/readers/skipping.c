/* The bad samples and the stray files that a data set goes on without. */
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"

#include <stdio.h>

static bool is_fault_of_data(om_status status) {
    return status == OM_ERROR_FORMAT || status == OM_ERROR_IO || status == OM_ERROR_LIMIT ||
           status == OM_ERROR_UNSUPPORTED;
}

bool om_user_skips(const om_dataset *dataset, om_status status, const char *message) {
    const om_dataset_options *options = &dataset->whole->options;
    /* message may be the error's own, which the callback's calls could change. */
    char copy[OM_MESSAGE_BYTES];
    snprintf(copy, sizeof copy, "%s", message);
    bool skips =
        is_fault_of_data(status) && options->on_bad && options->on_bad(copy, options->user);
    om_set_error("%s", copy);
    return skips;
}

bool om_is_skipped(const om_dataset *dataset, int64_t index) {
    return dataset->whole->skipped[om_index_in_whole(dataset, index)];
}

void om_mark_skipped(om_dataset *dataset, int64_t index) {
    dataset->whole->skipped[om_index_in_whole(dataset, index)] = true;
}

bool om_dataset_skips(om_dataset *dataset, int64_t index, om_status status, const char *message) {
    if (is_fault_of_data(status) && om_is_skipped(dataset, index)) {
        return true;
    }
    if (!om_user_skips(dataset, status, message)) {
        return false;
    }
    om_mark_skipped(dataset, index);
    return true;
}

om_status om_leave_out(om_dataset *dataset, const char *path, const char *reason) {
    om_dataset_info *info = &dataset->info;
    if (info->left_out++ == 0) {
        info->first_left_out = om_string_format("%s: %s", path, reason);
    }
    return info->first_left_out ? OM_OK : OM_ERROR_MEMORY;
}
