#include "tasks/feed.h"

#include "core/arithmetic.h"
#include "data/pipeline/operator.h"
#include "formats/recipe.h"
#include "tasks/classes.h"
#include "tasks/model.h"

OM_ENDS_WITH(om_augmentation, reserved);
OM_ENDS_WITH(om_feed_options, reserved);

enum { SIDE_PER_SHIFT = 14 };

static om_status check_amount(const char *name, float amount, float most) {
    return amount >= 0 && amount <= most
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "%s is from 0 to %g, not %g", name, most, amount);
}

static om_status read_augmentation(const om_augmentation *given, om_augmentation *read) {
    OM_READ_OPTIONS(read, given);
    OM_TRY(check_amount("the least crop area", read->min_crop_area, 1));
    OM_TRY(check_amount("the rotation", read->rotation, 180));
    OM_TRY(check_amount("colour jitter", read->color_jitter, 1));
    OM_TRY(check_amount("the probability of erasing", read->erase, 1));
    return om_options_check_reserved(read->reserved);
}

static bool mixes(const om_augmentation *by) {
    return by->mixup != 0 || by->cutmix != 0;
}

static om_stream *decode(om_pipeline *pipeline, const om_feed *feed, om_stream *records,
                         bool reduce) {
    return om_pipe_decode(pipeline, records,
                          OM_DECODE(.channels = feed->recipe->channels,
                                    .ignore_exif = feed->ignore_exif, .reduce = reduce));
}

static om_stream *jitter(om_pipeline *pipeline, om_stream *images, float amount) {
    om_stream *brightness = om_pipe_uniform(pipeline, 1 - amount, 1 + amount);
    om_stream *contrast = om_pipe_uniform(pipeline, 1 - amount, 1 + amount);
    om_stream *saturation = om_pipe_uniform(pipeline, 1 - amount, 1 + amount);
    return om_pipe_color_jitter(
        pipeline, images,
        OM_COLOR(.brightness = brightness, .contrast = contrast, .saturation = saturation));
}

static om_stream *crop_and_resize(om_pipeline *pipeline, om_stream *images,
                                  const om_preprocessing *recipe, float least_area) {
    images = om_pipe_random_crop(pipeline, images, OM_REGION(.area = {least_area, 1}));
    return om_pipe_resize(pipeline, images, recipe->height, recipe->width,
                          OM_RESIZE(.resampling = om_resampling_of(recipe->filter)));
}

/* Things then have the size that they will have later, but the crop always fits. */
static om_stream *resize_as_evaluated(om_pipeline *pipeline, om_stream *images,
                                      const om_preprocessing *recipe) {
    om_resize_mode mode = recipe->resize_mode;
    int32_t width = mode == OM_RESIZE_SHORT_SIDE ? recipe->resize_height : recipe->resize_width;
    return om_pipe_resize(
        pipeline, images, (int32_t)om_max(recipe->resize_height, recipe->height),
        (int32_t)om_max(width, recipe->width),
        OM_RESIZE(.fit = mode == OM_RESIZE_SQUASH ? OM_FIT_STRETCH : OM_FIT_NOT_SMALLER,
                  .resampling = om_resampling_of(recipe->filter)));
}

static om_stream *augment(om_pipeline *pipeline, om_stream *images, const om_preprocessing *recipe,
                          const om_augmentation *by) {
    bool small = om_max(recipe->height, recipe->width) <= OM_SMALL_SIDE;
    bool shifts = small && by->min_crop_area == 0;
    bool crops = !shifts && by->min_crop_area < 1;
    om_normalize_options last =
        *OM_NORMALIZE(.height = recipe->height, .width = recipe->width, .layout = OM_NHWC);
    for (int32_t c = 0; c < recipe->channels; c++) {
        last.mean[c] = (float)(recipe->mean[c] / recipe->rescale);
        last.std[c] = (float)(recipe->std[c] / recipe->rescale);
    }
    images = crops ? crop_and_resize(pipeline, images, recipe, by->min_crop_area)
                   : resize_as_evaluated(pipeline, images, recipe);
    if (by->mirror > 0 || (by->mirror == 0 && !(small && recipe->channels == 1))) {
        last.mirror = om_pipe_coin_flip(pipeline, 0.5F);
    }
    if (shifts) {
        last.padding = (int32_t)om_min(recipe->height, recipe->width) / SIDE_PER_SHIFT;
        last.crop_x = om_pipe_uniform(pipeline, 0, 1);
        last.crop_y = om_pipe_uniform(pipeline, 0, 1);
    }
    if (by->color_jitter > 0) {
        images = jitter(pipeline, images, by->color_jitter);
    }
    if (by->rotation > 0) {
        images = om_pipe_rotate(pipeline, images,
                                om_pipe_uniform(pipeline, -by->rotation, by->rotation), NULL);
    }
    om_stream *arrays = om_pipe_crop_mirror_normalize(pipeline, images, &last);
    if (by->erase > 0) {
        arrays =
            om_pipe_random_erase(pipeline, arrays, om_pipe_coin_flip(pipeline, by->erase), NULL);
    }
    return arrays;
}

static om_status build(om_pipeline **pipeline, int count, om_stream *const *outputs) {
    om_status status = om_pipeline_build(*pipeline, count, outputs);
    if (status != OM_OK) {
        om_pipeline_destroy(*pipeline);
        *pipeline = NULL;
    }
    return status;
}

om_status om_feed_training(const om_feed *feed, om_pipeline **pipeline) {
    *pipeline = NULL;
    om_augmentation by;
    OM_TRY(read_augmentation(feed->augmentation, &by));
    OM_TRY(om_pipeline_create(feed->options, pipeline));
    om_pipeline *made = *pipeline;
    om_stream *records =
        om_pipe_read(made, feed->dataset, OM_READER(.shuffle = 1, .replace_bad = 1));
    if (feed->rank) {
        om_pipeline_take_part(made, feed->rank->rank, feed->rank->ranks, mixes(&by));
    }
    om_stream *outputs[] = {
        [OM_FEED_IMAGES] = augment(made, decode(made, feed, records, true), feed->recipe, &by),
        [OM_FEED_LABELS] = om_pipe_labels(made, records),
        [OM_FEED_TARGETS] = NULL,
    };
    if (mixes(&by)) {
        outputs[OM_FEED_IMAGES] =
            om_pipe_mix(made, outputs[OM_FEED_IMAGES], outputs[OM_FEED_LABELS],
                        feed->unlabelled ? 1 : feed->classes,
                        OM_MIX(.mixup = by.mixup, .cutmix = by.cutmix), &outputs[OM_FEED_TARGETS]);
    }
    return build(pipeline, feed->unlabelled ? 1 : 2 + mixes(&by), outputs);
}

om_status om_feed_evaluation(const om_feed *feed, om_pipeline **pipeline) {
    OM_TRY(om_pipeline_create(feed->options, pipeline));
    om_pipeline *made = *pipeline;
    om_stream *records = om_pipe_read(made, feed->dataset, NULL);
    om_stream *outputs[] = {
        [OM_FEED_IMAGES] =
            om_pipe_preprocess(made, decode(made, feed, records, false), feed->recipe),
        [OM_FEED_LABELS] = om_pipe_labels(made, records),
    };
    return build(pipeline, feed->unlabelled ? 1 : 2, outputs);
}

static om_status choose_recipe(const om_feed_options *options, om_preprocessing *recipe) {
    if (options->model) {
        OM_TRY(options->unlabelled ? om_model_require_images(options->model)
                                   : om_model_check_classifier(options->model));
        *recipe = options->model->classifier.preprocessing;
        return options->image_size
                   ? OM_FAIL(OM_ERROR_ARGUMENT, "give a model or an image size, not both")
                   : OM_OK;
    }
    om_recipe usual = om_recipe_default(3);
    OM_TRY(om_recipe_override(OM_MODEL(.image_size = options->image_size), &usual));
    *recipe = usual.steps;
    return OM_OK;
}

static om_status count_classes(om_feed *feed) {
    om_augmentation by;
    OM_TRY(read_augmentation(feed->augmentation, &by));
    if (mixes(&by)) {
        const om_dataset_labels *labels = NULL;
        OM_TRY(om_dataset_find_labels(feed->dataset, &labels));
        int64_t greatest = labels->class_count ? labels->classes[labels->class_count - 1].label : 0;
        feed->classes = (int32_t)om_min(greatest + 1, INT32_MAX);
    }
    return OM_OK;
}

om_status om_feed_from_options(om_dataset *dataset, const om_feed_options *options,
                               om_preprocessing *recipe, om_feed *feed) {
    if (!dataset) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "dataset is NULL");
    }
    om_feed_options read;
    OM_READ_OPTIONS(&read, options);
    OM_TRY(om_options_check_reserved(read.reserved));
    OM_TRY(choose_recipe(&read, recipe));
    *feed = (om_feed){.dataset = dataset,
                      .recipe = recipe,
                      .model = read.model,
                      .options = read.pipeline,
                      .augmentation = read.augmentation,
                      .ignore_exif = read.ignore_exif || (read.model && !read.model->apply_exif),
                      .unlabelled = read.unlabelled};
    return OM_OK;
}

om_status om_feed_create(om_dataset *dataset, const om_feed_options *options,
                         om_pipeline **pipeline) {
    if (!pipeline) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_feed_create: pipeline is NULL");
    }
    *pipeline = NULL;
    om_preprocessing recipe;
    om_feed feed;
    OM_TRY(om_feed_from_options(dataset, options, &recipe, &feed));
    if (feed.unlabelled) {
        return om_feed_training(&feed, pipeline);
    }
    if (!feed.model) {
        OM_TRY(count_classes(&feed));
        return om_feed_training(&feed, pipeline);
    }
    feed.classes = feed.model->classifier.classes;
    OM_TRY(om_dataset_for_model(dataset, &feed.model->classifier, &feed.dataset, NULL));
    om_status status = om_feed_training(&feed, pipeline);
    om_dataset_release(feed.dataset);
    return status;
}
