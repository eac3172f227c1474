/** The standard training pipeline. */
#ifndef OMMAT_FEED_H
#define OMMAT_FEED_H

#include <ommat/model.h>
#include <ommat/pipeline.h>

/** By default a random crop is resized to the model's input, and mirrored half of the time. An
 *  input of at most 64 pixels a side is resized as for evaluation instead, and shifted by up to a
 *  fourteenth of its side; if it is also grey, as digits and letters are, it is not mirrored. */
typedef struct om_augmentation {
    size_t size; /**< Set by OM_AUGMENTATION. */
    /** The least share of the image in a random crop. 0 means 0.08, and 1 evaluation's crop. */
    float min_crop_area;
    int32_t mirror;     /**< Above 0: half of the time, whatever the input. Below 0: never. */
    float rotation;     /**< Up to so many degrees, either way. */
    float color_jitter; /**< Brightness, contrast and saturation change by up to this share. */
    float erase;        /**< The probability that a random rectangle is erased. */
    float mixup;        /**< Alpha, such as 0.2. */
    float cutmix;       /**< Alpha, such as 1. With both, each batch gets one or the other. */
    int32_t reserved;
} om_augmentation;

#define OM_AUGMENTATION(...) (&(om_augmentation){.size = sizeof(om_augmentation), __VA_ARGS__})

typedef struct om_feed_options {
    size_t size; /**< Set by OM_FEED. */
    /** Whose input size, filter, mean and std to use. NULL: ImageNet's usual ones, at 224x224. */
    const om_model *model;
    const om_pipeline_options *pipeline;
    const om_augmentation *augmentation;
    int32_t image_size;  /**< The input's side, if there is no model. */
    int32_t ignore_exif; /**< Non-zero: take pixels as stored, whatever their orientation. */
    int32_t unlabelled;  /**< Non-zero: images are the only output. */
    int32_t reserved;
} om_feed_options;

#define OM_FEED(...) (&(om_feed_options){.size = sizeof(om_feed_options), __VA_ARGS__})

/** Builds the pipeline that training uses: shuffled, and with a stand-in for any skipped sample.
 *
 *  Its outputs are the images, in OM_NHWC; the labels; and with mixup or cutmix, each class's
 *  share. With a model, labels are its class indices, matched as for evaluation, and it is an error
 *  if they do not match. Without one they are as the data set has them, and the classes run from 0
 *  to the greatest. Matching drops records that on_bad has let go, and om_batch.samples then counts
 *  the rest. The model is not needed afterwards. */
OM_API om_status om_feed_create(om_dataset *dataset, const om_feed_options *options,
                                om_pipeline **pipeline);

/** Writes that pipeline's first batch to a PNG file, as a grid of what the network would see.
 *  *count, unless NULL, is set to the number of images in it. */
OM_API om_status om_feed_preview(om_dataset *dataset, const om_feed_options *options,
                                 const char *path, int32_t *count);

#endif
