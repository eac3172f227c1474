/* Colour jitter. Brightness, contrast and saturation each blend the image with a duller one, and
 * round down, which gives the values of Pillow's ImageEnhance. */
#include "core/arithmetic.h"
#include "data/pipeline/operator.h"

#include <math.h>

OM_ENDS_WITH(om_color_options, hue); // NOLINT(bugprone-sizeof-expression)

enum { IMAGES, BRIGHTNESS, CONTRAST, SATURATION, HUE };

/* A greater factor would give the same levels, and might overflow an integer. */
static float factor_of(const om_item *item) {
    return fminf(fmaxf(item->number, -256), 256);
}

static uint8_t blend(int32_t dull, int32_t level, float factor) {
    int32_t mixed = (int32_t)((float)dull + factor * (float)(level - dull));
    mixed = mixed > 0 ? mixed : 0;
    return (uint8_t)(mixed < UINT8_MAX ? mixed : UINT8_MAX);
}

static void blend_with_grey(uint8_t *levels, size_t count, int32_t grey, float factor) {
    uint8_t table[UINT8_MAX + 1];
    for (int32_t level = 0; level <= UINT8_MAX; level++) {
        table[level] = blend(grey, level, factor);
    }
    for (size_t i = 0; i < count; i++) {
        levels[i] = table[levels[i]];
    }
}

static int32_t mean_luma(const uint8_t *levels, size_t pixels, int32_t channels) {
    uint64_t sum = 0;
    for (size_t i = 0; i < pixels; i++) {
        sum += channels == 1 ? levels[i] : om_luma(levels + 3 * i);
    }
    return (int32_t)lround((double)sum / (double)pixels);
}

/* In two loops, so that the second is one of vectors. */
static void saturate(uint8_t *rgb, size_t pixels, float factor) {
    enum { RUN = 256 };
    uint8_t grey[3 * RUN];
    for (size_t done = 0; done < pixels; done += RUN) {
        uint8_t *run = rgb + 3 * done;
        size_t count = 3 * (size_t)om_min((int64_t)(pixels - done), RUN);
        for (size_t i = 0; i < count; i += 3) {
            grey[i] = grey[i + 1] = grey[i + 2] = om_luma(run + i);
        }
        for (size_t i = 0; i < count; i++) {
            run[i] = blend(grey[i], run[i], factor);
        }
    }
}

/* A colour's hue in HSV, in sixths of a turn, times its chroma. */
static int32_t hue_times_chroma(const uint8_t *rgb, int32_t most, int32_t chroma) {
    if (rgb[0] == most) {
        return 6 * chroma + rgb[1] - rgb[2];
    }
    return rgb[1] == most ? 2 * chroma + rgb[2] - rgb[0] : 4 * chroma + rgb[0] - rgb[1];
}

/* Keeps each pixel's least and greatest level. */
static void turn_hue(uint8_t *rgb, size_t pixels, float degrees) {
    float sixths = fmodf(degrees, 360) / 60 + (degrees < 0 ? 6.0F : 0);
    for (size_t i = 0; i < pixels; i++, rgb += 3) {
        int32_t most = (int32_t)om_max(rgb[0], om_max(rgb[1], rgb[2]));
        int32_t chroma = most - (int32_t)om_min(rgb[0], om_min(rgb[1], rgb[2]));
        if (chroma == 0) {
            continue;
        }
        int32_t hue = hue_times_chroma(rgb, most, chroma) + (int32_t)lrintf(sixths * (float)chroma);
        for (int32_t c = 0; c < 3; c++) {
            int32_t phase = (hue + (5 - 2 * c) * chroma) % (6 * chroma);
            rgb[c] = (uint8_t)(most - om_max(om_min(om_min(phase, 4 * chroma - phase), chroma), 0));
        }
    }
}

static om_status run_jitter(om_operation *operation, om_item *result) {
    OM_TRY(om_lazy_settle(&result->image, operation->scratch));
    om_pixels own = result->image.pixels;
    OM_TRY(om_pixels_duplicate(operation->scratch, own.channels, &own));
    result->image = om_lazy_pixels(own);
    size_t pixels = (size_t)own.height * (size_t)own.width;
    size_t levels = pixels * (size_t)own.channels;
    const om_item *const *in = operation->in;
    if (in[BRIGHTNESS]) {
        blend_with_grey(own.first, levels, 0, factor_of(in[BRIGHTNESS]));
    }
    if (in[CONTRAST]) {
        blend_with_grey(own.first, levels, mean_luma(own.first, pixels, own.channels),
                        factor_of(in[CONTRAST]));
    }
    if (in[SATURATION] && own.channels == 3) {
        saturate(own.first, pixels, factor_of(in[SATURATION]));
    }
    if (in[HUE] && own.channels == 3) {
        turn_hue(own.first, pixels, in[HUE]->number);
    }
    return OM_OK;
}

om_stream *om_pipe_color_jitter(om_pipeline *pipeline, om_stream *images,
                                const om_color_options *options) {
    static const om_operator color_jitter = {
        .name = "color_jitter",
        .operands = {[IMAGES] = {"images", OM_IMAGES, false},
                     [BRIGHTNESS] = {"brightness", OM_NUMBERS, true},
                     [CONTRAST] = {"contrast", OM_NUMBERS, true},
                     [SATURATION] = {"saturation", OM_NUMBERS, true},
                     [HUE] = {"hue", OM_NUMBERS, true}},
        .gives = OM_IMAGES,
        .run = run_jitter,
    };
    om_color_options by;
    om_pipeline_note(pipeline, om_options_read(&by, sizeof by, options), color_jitter.name);
    return om_add_stream(pipeline, &color_jitter,
                         OM_OPERANDS(images, by.brightness, by.contrast, by.saturation, by.hue),
                         NULL, NULL);
}
