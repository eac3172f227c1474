/** The standard training pipeline. */
#ifndef OMMAT_FEED_H
#define OMMAT_FEED_H

#include <ommat/model.h>
#include <ommat/pipeline.h>

/** By default a random crop is resized to the model's input, and mirrored half of the time. An
 *  input of at most 64 pixels a side shows the whole image instead, shifted by up to a fourteenth
 *  of its side; if it is also grey, as digits and letters are, it is not mirrored. */
typedef struct om_augmentation {
    size_t size;         /**< Set by OM_AUGMENTATION. */
    float min_crop_area; /**< The least share of the image in a crop. 0 means 0.08; 1, no crop. */
    int32_t mirror;      /**< Above 0: half of the time, whatever the input. Below 0: never. */
    float rotation;      /**< Up to so many degrees, either way. */
    float color_jitter;  /**< Brightness, contrast and saturation change by up to this share. */
    float erase;         /**< The probability that a random rectangle is erased. */
    float mixup;         /**< Alpha, such as 0.2. */
    float cutmix;        /**< Alpha, such as 1. With both, each batch gets one or the other. */
    int32_t reserved;
} om_augmentation;

#define OM_AUGMENTATION(...) (&(om_augmentation){.size = sizeof(om_augmentation), __VA_ARGS__})

#endif
