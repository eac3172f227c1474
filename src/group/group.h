/* The inside of a group. Unless it says otherwise, each call takes NULL for a process alone.
 *
 * No call blocks inside MPI. A rank that waits also reads letters, so it hears of another's failure
 * at once. Collective calls cannot be withdrawn: after a failure their memory is never freed. */
#ifndef OM_GROUP_GROUP_H
#define OM_GROUP_GROUP_H

#include "core/error.h"
#include "group/transport.h"

#include <ommat/group.h>

#include <sys/types.h>

struct om_group {
    om_group_info info;
    om_group_options options;
    const om_mpi *mpi; /* NULL if it is alone. */
    pid_t thread;      /* That joined. A forked child has none of that number. */
    int64_t started;   /* Collective calls. */
    void *staging;
    om_tensor *turn; /* A variable that each compiled sum reads and assigns. */

    om_status status;
    char message[OM_MESSAGE_BYTES];

    struct om_sent_letter *unsent;
    struct {
        int32_t count, rank; /* Of those that this rank has heard leave, and the earliest, */
        int64_t started;     /* which took part in so many calls. */
    } left;
    bool root_knows; /* Of a failure. */
    bool dismissed;  /* Rank 0 is leaving. Unless one failed, it has seen all the others leave. */
};

static inline bool om_group_is_alone(const om_group *group) {
    return !group || !group->mpi;
}

static inline bool om_group_is_root(const om_group *group) {
    return !group || group->info.rank == 0;
}

/* ---- letters.c ---- */

/* Passes status on. A failure, whose message is set, ends the group on every rank; the first one
 * stays, and is the one that is returned. Rank 0 keeps its own words, which may add to those. */
om_status om_group_settle(om_group *group, om_status status);

/* The same for what a call of the module gave. */
om_status om_group_accept(om_group *group, const char *failure);

/* Reads letters, and lets MPI make progress. Fails if the group has. */
om_status om_group_poll(om_group *group);

om_status om_group_wait(om_group *group, om_request *request);

/* The part of om_group_leave before MPI ends. */
om_status om_group_part(om_group *group);

/* ---- collectives.c ---- */

/* In place, of floats or doubles. */
om_status om_group_add_up(om_group *group, om_dtype dtype, void *numbers, size_t count);

/* From rank 0. */
om_status om_group_broadcast(om_group *group, void *bytes, size_t count);

/* Gives every rank a new copy of rank 0's text, or NULL if that is. */
om_status om_group_broadcast_text(om_group *group, const char *text, char **copy);

/* Sets *flag if it is set on any rank. Fails unless all have come to the same place, a phrase such
 * as "a training step". One of these follows whatever may run a user's code, so that MPI never
 * pairs unlike calls. */
om_status om_group_any(om_group *group, const char *place, bool *flag);

/* Returns once every rank has come. */
static inline om_status om_group_meet(om_group *group, const char *place) {
    return om_group_any(group, place, &(bool){false});
}

enum { OM_STAGING_BYTES = 8 << 20 };

/* ---- sum.c ---- */

/* Makes batch norm, in the ops that follow, take its statistics from all ranks' batches. share is
 * this rank's part of their samples. */
void om_group_pool_statistics(om_context *ctx, om_group *group, om_value *share);

#endif
