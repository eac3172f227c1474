/* Tells formats apart by their first bytes. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "data/codec.h"

typedef struct signature {
    const char *pattern; /* '?' stands for any byte. */
    size_t length;
    om_codec *codec;
    const char *description; /* Of a format that has no codec. */
} signature;

#define PATTERN(text) text, sizeof(text) - 1

static const signature signatures[] = {
    {PATTERN("\xff\xd8\xff"), om_decode_jpeg, NULL},
    {PATTERN("\x89PNG\r\n\x1a\n"), om_decode_png, NULL},
    {PATTERN("RIFF????WEBP"), om_decode_webp, NULL},
    /* Text can start with "BM" too; the zeros are the top of the header's size. */
    {PATTERN("BM?????????????\0\0\0"), om_decode_bmp, NULL},
    {PATTERN("GIF8?a"), NULL, "a GIF image"},
    {PATTERN("II*\0"), NULL, "a TIFF image"},
    {PATTERN("MM\0*"), NULL, "a TIFF image"},
    {PATTERN("????ftypavi"), NULL, "an AVIF image"},
    {PATTERN("????ftyphei"), NULL, "a HEIC image"},
    {PATTERN("????ftypmif1"), NULL, "a HEIF image"},
    {PATTERN("\xff\x0a"), NULL, "a JPEG XL image"},
    {PATTERN("\0\0\0\x0cJXL "), NULL, "a JPEG XL image"},
    {PATTERN("\0\0\0\x0cjP  "), NULL, "a JPEG 2000 image"},
    {PATTERN("8BPS"), NULL, "a Photoshop document"},
    {PATTERN("%PDF-"), NULL, "a PDF document"},
    {PATTERN("<svg"), NULL, "an SVG drawing"},
    {PATTERN("<?xml"), NULL, "an XML document"},
    {PATTERN("<!DOCTYPE html"), NULL, "a web page"},
    {PATTERN("<!doctype html"), NULL, "a web page"},
    {PATTERN("<html"), NULL, "a web page"},
    {PATTERN("version https://git-lfs"), NULL, "a Git LFS pointer"},
};

static bool matches(const signature *format, const uint8_t *bytes, size_t length) {
    if (length < format->length) {
        return false;
    }
    for (size_t i = 0; i < format->length; i++) {
        if (format->pattern[i] != '?' && (uint8_t)format->pattern[i] != bytes[i]) {
            return false;
        }
    }
    return true;
}

om_status om_find_codec(const uint8_t *bytes, size_t length, om_codec **codec) {
    if (length == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the file is empty");
    }
    for (size_t i = 0; i < OM_COUNT(signatures); i++) {
        const signature *format = &signatures[i];
        if (matches(format, bytes, length)) {
            *codec = format->codec;
            return format->codec
                       ? OM_OK
                       : OM_FAIL(OM_ERROR_FORMAT, "not a JPEG, PNG, WebP or BMP image, but %s",
                                 format->description);
        }
    }
    return OM_FAIL(OM_ERROR_FORMAT, "not a JPEG, PNG, WebP or BMP image");
}
