/* Under an MPI launcher, a command runs on every rank, and rank 0 speaks for all. */
#ifndef OM_CLI_RANKS_H
#define OM_CLI_RANKS_H

#include <ommat/ommat.h>

/* NULL unless the command spreads. */
extern om_group *group;

int join_ranks(void);

/* Gives the status to exit with. */
int leave_ranks(int status);

bool is_one_of_many(void);
bool is_first_rank(void);

/* Rank 0 lists and counts the samples that any rank skips. */
void tell_skipped(const char *message);

/* Rank 0 hears this before it hears of the failure that follows. */
void tell_stopped_by_bad(void);
bool heard_stopped_by_bad(void);

#endif
