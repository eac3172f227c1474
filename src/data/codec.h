/* What the image codecs have in common, and which of them reads a file. */
#ifndef OM_DATA_CODEC_H
#define OM_DATA_CODEC_H

#include "data/image.h"

typedef struct om_decoding {
    const uint8_t *bytes;
    size_t length;
    int32_t channels; /* Wanted. A codec may give RGB where grey is wanted. */
    bool apply_exif;

    om_image image;      /* As stored. The caller frees it, after a failure too. */
    int32_t orientation; /* A codec sets it if apply_exif and the file has EXIF data. */
} om_decoding;

typedef om_status om_codec(om_decoding *decoding);

om_codec om_decode_bmp, om_decode_jpeg, om_decode_png, om_decode_webp;

/* So many bytes from the start of a file tell its format. */
enum { OM_SIGNATURE_BYTES = 32 };

/* The message of a failure names the format, if it is a well-known one. */
om_status om_find_codec(const uint8_t *bytes, size_t length, om_codec **codec);

om_status om_check_image_file_size(uint64_t length);

static inline uint32_t om_read_u16le(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static inline uint32_t om_read_u32le(const uint8_t *bytes) {
    return om_read_u16le(bytes) | om_read_u16le(bytes + 2) << 16;
}

#endif
