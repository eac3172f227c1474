/* What the MPI module offers. A cluster may build its own, so OM_MPI_ENTRY names this version. */
#ifndef OM_GROUP_TRANSPORT_H
#define OM_GROUP_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define OM_MPI_ENTRY om_mpi_1

/* Calls on one channel are started in the same order on every rank. */
typedef enum om_channel { OM_MAIN_CHANNEL, OM_GRADIENT_CHANNEL, OM_CHANNELS_OF_MPI } om_channel;

typedef enum om_wire_type { OM_WIRE_TYPE_F32, OM_WIRE_TYPE_F64, OM_WIRE_TYPE_BF16 } om_wire_type;

typedef struct om_request {
    uint64_t handle;
} om_request;

/* Each returns NULL, or why it failed. None but start and finish waits for another rank, and what
 * a request refers to must last until test finds it done. */
typedef struct om_mpi {
    /* neighbours counts the ranks on this machine that gave the same key, with this one. */
    const char *(*start)(int key, int32_t *rank, int32_t *ranks, int32_t *neighbours);
    const char *(*finish)(void);
    const char *(*sum)(om_channel channel, om_wire_type type, const void *from, void *to, int count,
                       om_request *request);
    const char *(*broadcast)(void *bytes, int count, om_request *request); /* From rank 0. */
    const char *(*send)(int32_t to, const void *bytes, int count, om_request *request);
    const char *(*receive)(void *bytes, int count, int32_t *from); /* -1 if nothing has come. */
    const char *(*test)(om_request *request, bool *done);
} om_mpi;

/* To nearest, ties to even. A NaN stays one. */
static inline uint16_t om_to_wire(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits & INT32_MAX) > 0x7f800000 ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    return (uint16_t)(bits >> 16);
}

static inline float om_from_wire(uint16_t half) {
    uint32_t bits = (uint32_t)half << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
