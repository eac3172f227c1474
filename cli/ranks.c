#include "ranks.h"

#include "model.h"
#include "output.h"

#include <string.h>

om_group *group;

static const char STOPPED_BY_BAD[] = "stopped"; /* Any other message names a skipped sample. */

static json_t *skipped; /* Each message is a key. */
static bool stopped_by_bad;

static void on_message(int32_t rank, const char *message, void *user) {
    (void)rank, (void)user;
    if (strcmp(message, STOPPED_BY_BAD) == 0) {
        stopped_by_bad = true;
    } else if (!json_object_get(skipped, message)) {
        json_object_set_new_nocheck(skipped, message, json_null());
        complain("skipped %s", message);
    }
}

void tell_skipped(const char *message) {
    om_group_tell(group, message);
}

void tell_stopped_by_bad(void) {
    om_group_tell(group, STOPPED_BY_BAD);
}

bool heard_stopped_by_bad(void) {
    return stopped_by_bad;
}

bool is_one_of_many(void) {
    return om_group_describe(group)->ranks > 1;
}

bool is_first_rank(void) {
    return om_group_describe(group)->rank == 0;
}

int join_ranks(void) {
    int status = exit_status(om_group_join(OM_GROUP(.on_message = on_message), &group));
    if (is_one_of_many()) {
        skipped = allocated(json_object());
        settings.device.threads = om_group_describe(group)->threads;
    }
    if (!is_first_rank()) {
        set_silent(true);
        allocated(freopen("/dev/null", "w", stdout));
    }
    return status;
}

int leave_ranks(int status) {
    bool has_spoken = is_first_rank() && status != STATUS_OK;
    const char *failure = first_failure() ? first_failure() : "it failed";
    flush_output();
    om_status left = om_group_leave(group, status == STATUS_OK ? NULL : failure);
    bool root_speaks = is_silent() && left == OM_ERROR_CANCELLED;
    group = NULL;
    size_t count = json_object_size(skipped);
    json_decref(skipped);
    if (left == OM_OK && count > 0) {
        complain("skipped %zu bad sample%s", count, count == 1 ? "" : "s");
    }
    if (left != OM_OK && !has_spoken && !root_speaks) {
        set_silent(false);
        complain("%s", om_last_error());
    }
    return status == STATUS_OK && left != OM_OK ? STATUS_FAILURE : status;
}
