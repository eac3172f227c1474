/* Calls that every rank waits for. They go through the group's own memory, so that a failure leaves
 * MPI with no pointer into the caller's. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/memory.h"
#include "core/random.h"
#include "group/group.h"

#include <stdio.h>

/* A piece of a broadcast, unless dtype is given. */
static om_status pass_piece(om_group *group, const om_dtype *dtype, char *piece, size_t bytes) {
    OM_TRY(om_group_poll(group));
    char *from = memcpy(group->staging, piece, bytes);
    char *to = dtype ? from + OM_STAGING_BYTES : from;
    om_request request;
    const char *failure =
        dtype ? group->mpi->sum(OM_MAIN_CHANNEL,
                                *dtype == OM_F64 ? OM_WIRE_TYPE_F64 : OM_WIRE_TYPE_F32, from, to,
                                (int)(bytes / om_dtype_bytes(*dtype)), &request)
              : group->mpi->broadcast(from, (int)bytes, &request);
    group->started++;
    OM_TRY(om_group_accept(group, failure));
    OM_TRY(om_group_wait(group, &request));
    memcpy(piece, to, bytes);
    return OM_OK;
}

static om_status pass(om_group *group, const om_dtype *dtype, char *data, size_t bytes) {
    for (size_t at = 0; !om_group_is_alone(group) && at < bytes; at += OM_STAGING_BYTES) {
        size_t length = (size_t)om_min(OM_STAGING_BYTES, (int64_t)(bytes - at));
        OM_TRY(pass_piece(group, dtype, data + at, length));
    }
    return OM_OK;
}

om_status om_group_add_up(om_group *group, om_dtype dtype, void *numbers, size_t count) {
    return pass(group, &dtype, numbers, count * om_dtype_bytes(dtype));
}

om_status om_group_broadcast(om_group *group, void *bytes, size_t count) {
    return pass(group, NULL, bytes, count);
}

om_status om_group_broadcast_text(om_group *group, const char *text, char **copy) {
    bool gives = om_group_is_root(group) && text;
    size_t bytes = gives ? strlen(text) + 1 : 0;
    *copy = NULL;
    OM_TRY(om_group_broadcast(group, &bytes, sizeof bytes));
    if (!bytes) {
        return OM_OK;
    }
    *copy = gives ? om_string_copy(text) : om_alloc(bytes, 1);
    return *copy ? om_group_broadcast(group, *copy, bytes) : OM_ERROR_MEMORY;
}

/* Those that are where rank 0 is wait for the letter of one that is not. */
static om_status name_difference(om_group *group, const char *place) {
    char roots[OM_MESSAGE_BYTES];
    (void)snprintf(roots, sizeof roots, "%s", place);
    OM_TRY(om_group_broadcast(group, roots, sizeof roots));
    if (strcmp(place, roots) == 0) {
        return om_group_add_up(group, OM_F64, &(double){0}, 1);
    }
    return om_group_settle(
        group, OM_FAIL(OM_ERROR_ARGUMENT,
                       "it has come to %s, but rank 0 to %s. Every rank must make the same calls "
                       "with the group, in the same order",
                       place, roots));
}

om_status om_group_any(om_group *group, const char *place, bool *flag) {
    /* Numbers are all equal if their mean and mean square are one's own. Of 16 bits, both are
     * exact. */
    enum { PARTS = 2, BITS = 16, FLAG = 2 * PARTS };
    uint64_t hash = om_hash_bytes(0, place, strlen(place));
    double own[FLAG + 1] = {[FLAG] = *flag};
    for (int i = 0; i < PARTS; i++, hash >>= BITS) {
        own[i] = (uint16_t)hash;
        own[PARTS + i] = own[i] * own[i];
    }
    double all[FLAG + 1];
    OM_TRY(om_group_add_up(group, OM_F64, memcpy(all, own, sizeof all), FLAG + 1));
    for (int i = 0; i < FLAG; i++) {
        if (all[i] != own[i] * om_group_describe(group)->ranks) {
            return name_difference(group, place);
        }
    }
    *flag = all[FLAG] > 0;
    return OM_OK;
}
