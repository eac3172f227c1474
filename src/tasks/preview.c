/* A batch of the training pipeline as one picture. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/new_file.h"
#include "core/options.h"
#include "data/encode.h"
#include "data/pixels.h"
#include "tasks/feed.h"

#include <math.h>
#include <string.h>

enum { GAP = 2 };

static void draw_tile(const float *values, const om_preprocessing *recipe, const om_pixels *tile) {
    for (int32_t y = 0; y < tile->height; y++) {
        uint8_t *row = om_pixel_at(tile, y, 0);
        for (size_t i = 0; i < om_pixels_row_bytes(tile); i++) {
            size_t c = i % (size_t)tile->channels;
            double level = (*values++ * recipe->std[c] + recipe->mean[c]) / recipe->rescale;
            row[i] = (uint8_t)lrint(fmin(fmax(level, 0), UINT8_MAX));
        }
    }
}

/* Makes a white picture with room for count images. */
static om_status start_grid(const om_preprocessing *recipe, int64_t count, om_image *grid) {
    int64_t columns = (int64_t)ceil(sqrt((double)count));
    OM_TRY(om_image_create(om_ceil_div(count, columns) * (recipe->height + GAP) - GAP,
                           columns * (recipe->width + GAP) - GAP, recipe->channels, grid));
    memset(grid->pixels, UINT8_MAX, om_image_bytes(grid));
    return OM_OK;
}

static void draw_batch(const om_batch *batch, const om_preprocessing *recipe, om_image *grid) {
    const float *values = om_tensor_data(batch->outputs[OM_FEED_IMAGES]);
    int64_t floats = (int64_t)recipe->height * recipe->width * recipe->channels;
    int64_t columns = (grid->width + GAP) / (recipe->width + GAP);
    om_pixels all = om_pixels_of(grid);
    for (int64_t i = 0; i < batch->count; i++) {
        om_pixels tile = om_pixels_part(&all, (om_rect){i / columns * (recipe->height + GAP),
                                                        i % columns * (recipe->width + GAP),
                                                        recipe->height, recipe->width});
        draw_tile(values + i * floats, recipe, &tile);
    }
}

/* The grid comes first, so that one past the limits is refused before any image is made. */
static om_status draw_first_batch(om_pipeline *pipeline, const om_preprocessing *recipe,
                                  int32_t batch_size, om_image *grid, int32_t *count) {
    *count = (int32_t)om_min(om_max(batch_size, 1), om_pipeline_describe(pipeline)->samples);
    OM_TRY(om_blame(start_grid(recipe, *count, grid), "the preview"));
    om_batch *batch = NULL;
    OM_TRY(om_pipeline_next(pipeline, &batch));
    draw_batch(batch, recipe, grid);
    om_batch_release(batch);
    return OM_OK;
}

static om_status write_png(const om_image *image, const char *path) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    OM_TRY(om_image_encode_png(image, &bytes, &length));
    om_status status = om_write_file(path, bytes, length);
    om_free(bytes);
    return status;
}

om_status om_feed_preview(om_dataset *dataset, const om_feed_options *options, const char *path,
                          int32_t *count) {
    if (!path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_feed_preview: path is NULL");
    }
    om_preprocessing recipe;
    om_feed feed;
    om_pipeline_options batching;
    OM_TRY(om_feed_from_options(dataset, options, &recipe, &feed));
    OM_TRY(om_options_read(&batching, sizeof batching, feed.options));
    feed.unlabelled = true;
    om_pipeline *pipeline = NULL;
    OM_TRY(om_feed_training(&feed, &pipeline));
    om_image grid = {0};
    int32_t drawn = 0;
    om_status status = draw_first_batch(pipeline, &recipe, batching.batch_size, &grid, &drawn);
    om_pipeline_destroy(pipeline);
    if (status == OM_OK) {
        status = write_png(&grid, path);
    }
    om_image_free(&grid);
    if (count) {
        *count = drawn;
    }
    return status;
}
