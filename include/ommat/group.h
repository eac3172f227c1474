/** The ranks of an MPI job, which train, score and measure together.
 *
 *  MPI is in a module of its own, which is loaded only under a launcher such as mpirun or srun.
 *  Every rank makes the same calls that take the group, in the same order, from the thread that
 *  joined. If one of those fails on one rank, it fails on all with that rank's message, and the
 *  group can then only be left. Training that a callback stops between steps leaves it usable. */
#ifndef OMMAT_GROUP_H
#define OMMAT_GROUP_H

#include <ommat/context.h>

/** This process's place in a job. */
typedef struct om_group om_group;

/** Hears, on rank 0 and inside one of the group's calls, what a rank gave to om_group_tell. */
typedef void om_message_fn(int32_t rank, const char *message, void *user);

typedef struct om_group_options {
    size_t size; /**< Set by OM_GROUP. */
    om_message_fn *on_message;
    void *user;
} om_group_options;

#define OM_GROUP(...) (&(om_group_options){.size = sizeof(om_group_options), __VA_ARGS__})

/** Joins the job that started this process, which can be done once. Without a launcher, or if the
 *  environment variable OMMAT_MPI is "off", the group is this process alone. If the program has
 *  initialized MPI itself, it also finalizes it. An MPI that cannot start may end the process. */
OM_API om_status om_group_join(const om_group_options *options, om_group **group);

/** Fails the group, for a rank that cannot make a call that the others are making. */
OM_API void om_group_fail(om_group *group, const char *message);

/** Waits for the other ranks, and ends the group. failure is NULL, or says why this rank cannot go
 *  on. NULL is allowed for the group.
 *
 *  Fails if any rank did. The process must then exit with an error, which ends the job: rank 0
 *  after it has shown the message. Another rank waits up to two minutes for that, and gives
 *  OM_ERROR_CANCELLED if rank 0 has left, so that it need print nothing. */
OM_API om_status om_group_leave(om_group *group, const char *failure);

/** One rank among all. The group owns it, and later releases may add fields. */
typedef struct om_group_info {
    int32_t rank; /**< From 0. */
    int32_t ranks;
    int32_t threads; /**< This rank's share of the cores that it may use, where others may too. */
} om_group_info;

/** This process's rank. NULL stands for this process alone, here and wherever an option names a
 *  group. */
OM_API const om_group_info *om_group_describe(const om_group *group);

/** Sends a line to rank 0, without waiting. */
OM_API om_status om_group_tell(om_group *group, const char *message);

/** An op: the sum of x over the ranks, which has one shape on all. It has derivatives, runs on the
 *  host, and is refused under a tape that recomputes. */
OM_API om_value *om_group_sum(om_context *ctx, om_group *group, om_value *x);

#endif
