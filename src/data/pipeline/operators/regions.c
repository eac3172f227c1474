/* Random rectangles: keeping one, and erasing one. */
#include "core/arithmetic.h"
#include "data/pipeline/operators/area.h"

#include <math.h>
#include <string.h>

OM_ENDS_WITH(om_region_options, reserved);

enum { USUAL_ATTEMPTS = 10, MAX_ATTEMPTS = 1000 };

static om_status settle_range(const char *name, float *range, const float *usual, float most) {
    for (int i = 0; i < 2; i++) {
        range[i] = range[i] == 0 ? usual[i] : range[i];
    }
    if (range[0] > 0 && range[0] <= range[1] && range[1] <= most) {
        return OM_OK;
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "%s runs from %g to %g, but must rise from above 0 to at most %g", name,
                   range[0], range[1], most);
}

static om_status read_region(om_region_options *region, const void *options,
                             const om_region_options *usual) {
    OM_READ_OPTIONS(region, options);
    OM_TRY(settle_range("the area", region->area, usual->area, 1));
    OM_TRY(settle_range("the aspect ratio", region->aspect, usual->aspect, OM_MAX_IMAGE_SIDE));
    if (region->attempts < 0 || region->attempts > MAX_ATTEMPTS) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "attempts is %d, but must be from 1 to %d",
                       region->attempts, MAX_ATTEMPTS);
    }
    region->attempts = region->attempts ? region->attempts : USUAL_ATTEMPTS;
    return om_options_check_reserved(region->reserved);
}

/* Looks for one whose sides are at least spare shorter than the image's. */
static bool draw_region(om_operation *operation, int64_t height, int64_t width, int64_t spare,
                        om_rect *found) {
    const om_region_options *region = operation->attrs;
    om_draws *draws = &operation->draws;
    for (int attempt = 0; attempt < region->attempts; attempt++) {
        double area = om_draw_uniform(draws, region->area[0], region->area[1]) * (double)height *
                      (double)width;
        double aspect = exp(
            om_draw_uniform(draws, log((double)region->aspect[0]), log((double)region->aspect[1])));
        double rows = rint(sqrt(area / aspect));
        double columns = rint(sqrt(area * aspect));
        if (rows >= 1 && columns >= 1 && rows <= (double)(height - spare) &&
            columns <= (double)(width - spare)) {
            *found = (om_rect){.height = (int64_t)rows, .width = (int64_t)columns};
            found->top = om_draw_below(draws, height - found->height + 1);
            found->left = om_draw_below(draws, width - found->width + 1);
            return true;
        }
    }
    return false;
}

static om_status prepare_crop(om_stream *stream, const void *options) {
    stream->shape.dims[OM_HEIGHT] = stream->shape.dims[OM_WIDTH] = 0;
    return read_region(stream->attrs, options,
                       OM_REGION(.area = {0.08F, 1}, .aspect = {3.0F / 4, 4.0F / 3}));
}

static int64_t at_most(int64_t side, double limit) {
    return om_max(llrint(fmin((double)side, limit)), 1);
}

static om_status run_crop(om_operation *operation, om_item *result) {
    const om_region_options *region = operation->attrs;
    om_rect all = result->image.window;
    om_rect part;
    if (!draw_region(operation, all.height, all.width, 0, &part)) {
        part.height = at_most(all.height, (double)all.width / region->aspect[0]);
        part.width = at_most(all.width, (double)all.height * region->aspect[1]);
        part.top = (all.height - part.height) / 2;
        part.left = (all.width - part.width) / 2;
    }
    om_lazy_crop(&result->image, part);
    return OM_OK;
}

om_stream *om_pipe_random_crop(om_pipeline *pipeline, om_stream *images,
                               const om_region_options *options) {
    static const om_operator random_crop = {
        .name = "random_crop",
        .operands = {{"images", OM_IMAGES, false}},
        .gives = OM_IMAGES,
        .random = true,
        .attrs_size = sizeof *options,
        .prepare = prepare_crop,
        .run = run_crop,
    };
    return om_add_stream(pipeline, &random_crop, OM_OPERANDS(images), NULL, options);
}

static om_status prepare_erase(om_stream *stream, const void *options) {
    return read_region(stream->attrs, options,
                       OM_REGION(.area = {0.02F, 0.33F}, .aspect = {0.3F, 1 / 0.3F}));
}

static om_status run_erase(om_operation *operation, om_item *result) {
    const om_stream *stream = operation->stream;
    const int64_t *dims = stream->shape.dims;
    om_rect area;
    if (om_number_or(operation->in[1], 1) != 0 &&
        draw_region(operation, dims[OM_HEIGHT], dims[OM_WIDTH], 1, &area)) {
        for (int64_t i = 0; i < om_area_runs(stream, area); i++) {
            om_float_run run = om_area_run(stream, area, i);
            memset(result->array + run.offset, 0, run.count * sizeof(float));
        }
    }
    return OM_OK;
}

om_stream *om_pipe_random_erase(om_pipeline *pipeline, om_stream *arrays, om_stream *when,
                                const om_region_options *options) {
    static const om_operator random_erase = {
        .name = "random_erase",
        .operands = {{"arrays", OM_ARRAYS, false}, {"when", OM_NUMBERS, true}},
        .gives = OM_ARRAYS,
        .random = true,
        .attrs_size = sizeof *options,
        .prepare = prepare_erase,
        .run = run_erase,
    };
    return om_add_stream(pipeline, &random_erase, OM_OPERANDS(arrays, when), NULL, options);
}
