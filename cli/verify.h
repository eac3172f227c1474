/* What the parts of ommat verify share. */
#ifndef OM_CLI_VERIFY_H
#define OM_CLI_VERIFY_H

#include "command.h"

#include <ommat/verify.h>

#include <stdio.h>

enum { ANY_MARK = -1, PRECOMMIT, NIGHTLY };

typedef struct shard {
    int32_t index, count; /* A count of 0 means that none was asked for. */
} shard;

typedef struct verify_request {
    text_list filters;
    int mark;
    shard shard;
    const char *device;     /* NULL for all but the reference. */
    om_precision precision; /* The default for all. */
    int32_t jobs, threads, batch_size, side;
    given_number atol, rtol, timeout;
    uint64_t seed;
} verify_request;

/* One case, on one device, in one precision. */
typedef struct cell {
    const om_verify_case *which;
    char *id, *device;
    om_precision precision;
    /* Once it has run: */
    bool done, is_error; /* An error is a crash or a timeout. */
    om_verdict verdict;
    char *message, *cause, *printed;
    double seconds;
} cell;

typedef struct matrix {
    om_verify_suite **suites;
    int suite_count;
    cell *cells;
    int count;
} matrix;

/* The cells that the request selects, in an order that depends on nothing else. The caller frees
 * the matrix in any case. Returns an exit status. */
int make_matrix(const verify_request *request, const invocation *call, matrix *made);
void free_matrix(matrix *self);

double timeout_of(const verify_request *request);
int jobs_of(const verify_request *request);

typedef struct tally {
    int passed, failed, skipped;
} tally;

tally tally_of(const matrix *self);

/* All that is known of a failure, in lines that are fit to print, with the command that repeats it.
 * The caller frees it. */
char *describe_failure(const verify_request *request, const cell *failed);

void print_cell(FILE *stream, const verify_request *request, const cell *done);

/* Returns an exit status. */
int write_junit(const char *path, const verify_request *request, const matrix *done);

#endif
