#include "data/orientation.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"

#include <libexif/exif-data.h>
#include <libexif/exif-utils.h>
#include <string.h>

enum {
    LAST_ORIENTATION = 8,
    MAX_EXIF_BYTES = 65535, /* libexif looks no further. */
    TILE = 64,              /* Pixels a side; a tile and its copy stay in the first-level cache. */
};

static const uint8_t prefix[] = {'E', 'x', 'i', 'f', 0, 0};

bool om_has_exif_prefix(const uint8_t *bytes, size_t length) {
    return length >= sizeof prefix && memcmp(bytes, prefix, sizeof prefix) == 0;
}

static int32_t find_orientation(ExifData *data) {
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(data);
    uint32_t value = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)) {
        value = exif_get_short(entry->data, order);
    } else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong)) {
        value = exif_get_long(entry->data, order);
    }
    return value >= OM_UPRIGHT && value <= LAST_ORIENTATION ? (int32_t)value : OM_UPRIGHT;
}

om_status om_read_orientation(const uint8_t *exif, size_t length, int32_t *orientation) {
    size_t missing = om_has_exif_prefix(exif, length) ? 0 : sizeof prefix;
    size_t kept = (size_t)om_min((int64_t)length, MAX_EXIF_BYTES);
    uint8_t *prefixed = om_alloc(missing + kept, 1);
    ExifData *data = prefixed ? exif_data_new() : NULL;
    if (!data) {
        om_free(prefixed);
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory for the EXIF data");
    }
    memcpy(prefixed, prefix, missing);
    memcpy(prefixed + missing, exif, kept);
    /* Otherwise libexif spends time on adding the tags that the standard demands. */
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, prefixed, (unsigned)(missing + kept));
    *orientation = find_orientation(data);
    exif_data_unref(data);
    om_free(prefixed);
    return OM_OK;
}

/* Where the upright image's pixels are in the stored one: the first, and the steps from there. */
typedef struct walk {
    const uint8_t *origin;
    ptrdiff_t down, right;
} walk;

static void copy_run(const uint8_t *from, ptrdiff_t step, int64_t count, int32_t channels,
                     uint8_t *to) {
    if (channels == 1) {
        for (int64_t i = 0; i < count; i++) {
            to[i] = from[i * step];
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            memcpy(to + 3 * i, from + i * step, 3);
        }
    }
}

static void copy_tiles(walk stored, const om_pixels *upright) {
    for (int64_t top = 0; top < upright->height; top += TILE) {
        for (int64_t x = 0; x < upright->width; x += TILE) {
            for (int64_t y = top; y < om_min(top + TILE, upright->height); y++) {
                copy_run(stored.origin + y * stored.down + x * stored.right, stored.right,
                         om_min(TILE, upright->width - x), upright->channels,
                         om_pixel_at(upright, y, x));
            }
        }
    }
}

/* Reverse the stored rows, the stored columns or both; then perhaps swap the two axes. */
static const struct {
    bool from_bottom, from_right, swap;
} turns[LAST_ORIENTATION + 1] = {
    [2] = {.from_right = true},
    [3] = {.from_bottom = true, .from_right = true},
    [4] = {.from_bottom = true},
    [5] = {.swap = true},
    [6] = {.from_bottom = true, .swap = true},
    [7] = {.from_bottom = true, .from_right = true, .swap = true},
    [8] = {.from_right = true, .swap = true},
};

bool om_swaps_axes(int32_t orientation) {
    return turns[orientation].swap;
}

om_rect om_stored_part(om_rect upright, int32_t orientation, int64_t height, int64_t width) {
    om_rect part = turns[orientation].swap
                       ? (om_rect){upright.left, upright.top, upright.width, upright.height}
                       : upright;
    if (turns[orientation].from_bottom) {
        part.top = height - part.top - part.height;
    }
    if (turns[orientation].from_right) {
        part.left = width - part.left - part.width;
    }
    return part;
}

void om_copy_upright(const om_pixels *stored, int32_t orientation, const om_pixels *upright) {
    walk path = {stored->first, (ptrdiff_t)stored->stride, stored->channels};
    if (turns[orientation].from_bottom) {
        path.origin += (stored->height - 1) * path.down;
        path.down = -path.down;
    }
    if (turns[orientation].from_right) {
        path.origin += (stored->width - 1) * path.right;
        path.right = -path.right;
    }
    copy_tiles(turns[orientation].swap ? (walk){path.origin, path.right, path.down} : path,
               upright);
}

om_status om_turn_upright(om_image *image, int32_t orientation) {
    if (orientation == OM_UPRIGHT) {
        return OM_OK;
    }
    bool swap = turns[orientation].swap;
    om_image upright;
    OM_TRY(om_image_create(swap ? image->width : image->height, swap ? image->height : image->width,
                           image->channels, &upright));
    om_pixels from = om_pixels_of(image);
    om_pixels to = om_pixels_of(&upright);
    om_copy_upright(&from, orientation, &to);
    om_image_free(image);
    *image = upright;
    return OM_OK;
}
