/* libommat-mpi.so: the only code that knows MPI. It needs nothing else of ommat but one header. */
#include "group/transport.h"

#include <mpi.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(om_request), "a request does not fit");

enum { LETTERS = OM_CHANNELS_OF_MPI, COMMUNICATORS };

static MPI_Comm communicators[COMMUNICATORS];
static MPI_Op bf16_sum;
static int was_initialized;

static const char *explained(int code) {
    static char text[MPI_MAX_ERROR_STRING] = "an unknown error";
    int length = 0;
    if (code != MPI_SUCCESS) {
        MPI_Error_string(code, text, &length);
    }
    return code == MPI_SUCCESS ? NULL : text;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const char *failure = explained(call);                                                     \
        if (failure) {                                                                             \
            return failure;                                                                        \
        }                                                                                          \
    } while (0)

static void add_bf16(void *terms, void *sums, int *count, MPI_Datatype *type) {
    (void)type;
    const uint16_t *restrict from = terms;
    uint16_t *restrict to = sums;
    for (int i = 0, end = *count; i < end; i++) {
        to[i] = om_to_wire(om_from_wire(from[i]) + om_from_wire(to[i]));
    }
}

static const char *count_neighbours(int key, int32_t *neighbours) {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm alike = MPI_COMM_NULL;
    TRY(MPI_Comm_split_type(communicators[0], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    TRY(MPI_Comm_split(machine, key, 0, &alike));
    TRY(MPI_Comm_size(alike, neighbours));
    TRY(MPI_Comm_free(&alike));
    return explained(MPI_Comm_free(&machine));
}

static const char *start(int key, int32_t *rank, int32_t *ranks, int32_t *neighbours) {
    int level = 0;
    TRY(MPI_Finalized(&level));
    if (level) {
        return "it has been finalized";
    }
    TRY(MPI_Initialized(&was_initialized));
    TRY(was_initialized ? MPI_SUCCESS : MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level));
    for (int i = 0; i < COMMUNICATORS; i++) {
        TRY(MPI_Comm_dup(MPI_COMM_WORLD, &communicators[i]));
        TRY(MPI_Comm_set_errhandler(communicators[i], MPI_ERRORS_RETURN));
    }
    TRY(MPI_Op_create(add_bf16, 1, &bf16_sum));
    TRY(MPI_Comm_rank(communicators[0], rank));
    TRY(MPI_Comm_size(communicators[0], ranks));
    return count_neighbours(key, neighbours);
}

static const char *finish(void) {
    TRY(MPI_Op_free(&bf16_sum));
    for (int i = 0; i < COMMUNICATORS; i++) {
        TRY(MPI_Comm_free(&communicators[i]));
    }
    return was_initialized ? NULL : explained(MPI_Finalize());
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): test completes each request. */
static const char *sum(om_channel channel, om_wire_type type, const void *from, void *to, int count,
                       om_request *request) {
    bool halves = type == OM_WIRE_TYPE_BF16;
    MPI_Datatype element = halves                     ? MPI_UINT16_T
                           : type == OM_WIRE_TYPE_F64 ? MPI_DOUBLE
                                                      : MPI_FLOAT;
    return explained(MPI_Iallreduce(from, to, count, element, halves ? bf16_sum : MPI_SUM,
                                    communicators[channel], (MPI_Request *)request));
}

static const char *broadcast(void *bytes, int count, om_request *request) {
    return explained(MPI_Ibcast(bytes, count, MPI_BYTE, 0, communicators[OM_MAIN_CHANNEL],
                                (MPI_Request *)request));
}

static const char *send_to(int32_t to, const void *bytes, int count, om_request *request) {
    return explained(
        MPI_Isend(bytes, count, MPI_BYTE, to, 0, communicators[LETTERS], (MPI_Request *)request));
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static const char *receive(void *bytes, int count, int32_t *from) {
    int found = 0;
    MPI_Status status;
    TRY(MPI_Iprobe(MPI_ANY_SOURCE, 0, communicators[LETTERS], &found, &status));
    *from = found ? status.MPI_SOURCE : -1;
    return found ? explained(MPI_Recv(bytes, count, MPI_BYTE, *from, 0, communicators[LETTERS],
                                      MPI_STATUS_IGNORE))
                 : NULL;
}

static const char *test(om_request *request, bool *done) {
    int flag = 0;
    TRY(MPI_Test((MPI_Request *)request, &flag, MPI_STATUS_IGNORE));
    *done = flag;
    return NULL;
}

__attribute__((visibility("default")))
const om_mpi OM_MPI_ENTRY = {start, finish, sum, broadcast, send_to, receive, test};
