/* MXNet's RecordIO. A record is cut wherever it holds the magic number at a multiple of 4, so that
 * the number marks the start of a part and nothing else. */
#ifndef OM_DATA_READERS_RECORDIO_H
#define OM_DATA_READERS_RECORDIO_H

#include <stddef.h>
#include <stdint.h>

#define OM_RECORDIO_MAGIC 0xced7230aU

enum { OM_RECORDIO_HEADER_BYTES = 8, OM_RECORDIO_LENGTH_BITS = 29 };

typedef enum om_recordio_piece {
    OM_RECORDIO_WHOLE,
    OM_RECORDIO_FIRST,
    OM_RECORDIO_MIDDLE,
    OM_RECORDIO_LAST,
} om_recordio_piece;

/* What an image record starts with. If label_count is not 0, so many floats follow it. */
typedef struct om_recordio_labels {
    uint32_t label_count;
    float label;
    uint64_t id, second_id;
} om_recordio_labels;

/* The first multiple of 4 at which bytes hold the magic number, or length. */
size_t om_recordio_find_magic(const uint8_t *bytes, size_t length);

#endif
