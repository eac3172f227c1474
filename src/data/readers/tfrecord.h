/* TFRecord's framing: a length and its checksum, then the data and its checksum. */
#ifndef OM_DATA_READERS_TFRECORD_H
#define OM_DATA_READERS_TFRECORD_H

#include <stddef.h>
#include <stdint.h>

enum { OM_TFRECORD_HEADER_BYTES = 12, OM_TFRECORD_FRAME_BYTES = 16 };

/* CRC-32C, masked. length is below 2 GiB. */
uint32_t om_tfrecord_checksum(const uint8_t *bytes, size_t length);

#endif
