/* Calls that every rank waits for. They go through the group's own memory, so that a failure leaves
 * MPI with no pointer into the caller's. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/memory.h"
#include "group/group.h"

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

om_status om_group_any(om_group *group, bool *flag) {
    float count = *flag ? 1 : 0;
    OM_TRY(om_group_add_up(group, OM_F32, &count, 1));
    *flag = count > 0;
    return OM_OK;
}
