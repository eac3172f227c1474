/** A pipeline's operators.
 *
 *  Each adds a stream, or returns NULL if it or the pipeline has failed. An argument that is a
 * stream of numbers can differ from sample to sample; where it is optional, NULL means its default.
 * Random operators draw by the order in which they were added, so give each its own statement. */
#ifndef OMMAT_OPERATORS_H
#define OMMAT_OPERATORS_H

#include <ommat/pipeline.h>

/** Records to labels. A record without exactly one whole number for a label is a bad sample. */
OM_API om_stream *om_pipe_labels(om_pipeline *pipeline, om_stream *records);

/** Numbers: always value; 1 with a probability, and else 0; uniform from low to high. */
OM_API om_stream *om_pipe_constant(om_pipeline *pipeline, float value);
OM_API om_stream *om_pipe_coin_flip(om_pipeline *pipeline, float probability);
OM_API om_stream *om_pipe_uniform(om_pipeline *pipeline, float low, float high);

typedef struct om_decode_options {
    size_t size;         /**< Set by OM_DECODE. */
    int32_t channels;    /**< 3 for RGB, 1 for grey. 0 means 3. */
    int32_t ignore_exif; /**< Non-zero: take pixels as stored, whatever their orientation. */
    /** Non-zero: before a resize to half the size or less, decode JPEG at 1/2, 1/4 or 1/8. That is
     *  faster and gives slightly different pixels: for training, not for evaluation. */
    int32_t reduce;
    int32_t reserved;
} om_decode_options;

#define OM_DECODE(...) (&(om_decode_options){.size = sizeof(om_decode_options), __VA_ARGS__})

/** Records to images. Of a JPEG file that is then cropped, only that region is decoded. */
OM_API om_stream *om_pipe_decode(om_pipeline *pipeline, om_stream *records,
                                 const om_decode_options *options);

/** A random rectangle: its area is uniform, and the logarithm of its aspect ratio too. */
typedef struct om_region_options {
    size_t size;      /**< Set by OM_REGION. */
    float area[2];    /**< The least and the greatest share of the image. */
    float aspect[2];  /**< Of width to height. */
    int32_t attempts; /**< At finding one that fits. 0 means 10. At most 1,000. */
    int32_t reserved;
} om_region_options;

#define OM_REGION(...) (&(om_region_options){.size = sizeof(om_region_options), __VA_ARGS__})

/** Crops images to a random rectangle; if none fits, to the largest central one of an allowed
 * aspect ratio. Zeros mean an area of 0.08 to 1, and an aspect ratio of 3/4 to 4/3. */
OM_API om_stream *om_pipe_random_crop(om_pipeline *pipeline, om_stream *images,
                                      const om_region_options *options);

/** All but the nearest antialias. */
typedef enum om_resampling {
    OM_RESAMPLE_LINEAR = 0,
    OM_RESAMPLE_NEAREST = 1,
    OM_RESAMPLE_CUBIC = 2,
    OM_RESAMPLE_LANCZOS = 3,
    OM_RESAMPLE_BOX = 4,
    OM_RESAMPLE_HAMMING = 5,
} om_resampling;

/** The last two keep the aspect ratio, and round sides to the nearest pixel. */
typedef enum om_fit {
    OM_FIT_STRETCH = 0,
    OM_FIT_NOT_SMALLER = 1, /**< With a square size, that is the shorter side. */
    OM_FIT_NOT_LARGER = 2,  /**< With a square size, that is the longer side. */
} om_fit;

typedef struct om_resize_options {
    size_t size; /**< Set by OM_RESIZE. */
    om_fit fit;
    om_resampling resampling;
} om_resize_options;

#define OM_RESIZE(...) (&(om_resize_options){.size = sizeof(om_resize_options), __VA_ARGS__})

/** Resizes images, to Pillow's values. A side is from 1 to 8,192. */
OM_API om_stream *om_pipe_resize(om_pipeline *pipeline, om_stream *images, int32_t height,
                                 int32_t width, const om_resize_options *options);

/** Mirrors images where horizontal is not 0, and turns them upside down where vertical is not.
 *  Either may be NULL, for never. */
OM_API om_stream *om_pipe_flip(om_pipeline *pipeline, om_stream *images, om_stream *horizontal,
                               om_stream *vertical);

typedef struct om_rotate_options {
    size_t size;     /**< Set by OM_ROTATE. */
    int32_t fill[3]; /**< The colour of the corners, from 0 to 255. */
    int32_t reserved;
} om_rotate_options;

#define OM_ROTATE(...) (&(om_rotate_options){.size = sizeof(om_rotate_options), __VA_ARGS__})

/** Turns images anticlockwise about their centre, bilinearly. They keep their size. */
OM_API om_stream *om_pipe_rotate(om_pipeline *pipeline, om_stream *images, om_stream *degrees,
                                 const om_rotate_options *options);

/** Applied in this order. The first three are factors: 1 changes nothing, and 0 gives black, one
 *  even grey, and a grey picture. */
typedef struct om_color_options {
    size_t size; /**< Set by OM_COLOR. */
    om_stream *brightness, *contrast, *saturation;
    om_stream *hue; /**< Degrees to add. */
} om_color_options;

#define OM_COLOR(...) (&(om_color_options){.size = sizeof(om_color_options), __VA_ARGS__})

OM_API om_stream *om_pipe_color_jitter(om_pipeline *pipeline, om_stream *images,
                                       const om_color_options *options);

typedef struct om_normalize_options {
    size_t size; /**< Set by OM_NORMALIZE. */
    /** Where the crop lies in the room that it has, from 0 to 1. The default is 0.5. Offsets round
     *  half up. */
    om_stream *crop_x, *crop_y;
    om_stream *mirror;     /**< The crop is mirrored where this is not 0. */
    int32_t height, width; /**< Of the crop. 0 means the images', if they have one size. */
    int32_t padding;       /**< Black pixels added to each edge first. */
    om_layout layout;
    float mean[3]; /**< For each channel, on the scale of 0 to 255. */
    float std[3];  /**< Likewise. 0 means 1. */
} om_normalize_options;

#define OM_NORMALIZE(...)                                                                          \
    (&(om_normalize_options){.size = sizeof(om_normalize_options), __VA_ARGS__})

/** Images to arrays [C, H, W] of (pixel - mean) / std. It is an error if the crop does not fit. */
OM_API om_stream *om_pipe_crop_mirror_normalize(om_pipeline *pipeline, om_stream *images,
                                                const om_normalize_options *options);

/** Sets a random rectangle of arrays to 0, where when is not 0, or always for NULL. Zeros in
 * options mean an area of 0.02 to 0.33, and an aspect ratio of 0.3 to 1 / 0.3. */
OM_API om_stream *om_pipe_random_erase(om_pipeline *pipeline, om_stream *arrays, om_stream *when,
                                       const om_region_options *options);

/** The alphas of the beta distributions that the shares come from; 0 leaves that kind out. With
 *  both, a coin decides for each batch. */
typedef struct om_mix_options {
    size_t size;  /**< Set by OM_MIX. */
    float mixup;  /**< Blends whole arrays. */
    float cutmix; /**< Swaps a rectangle. */
} om_mix_options;

#define OM_MIX(...) (&(om_mix_options){.size = sizeof(om_mix_options), __VA_ARGS__})

/** Mixes each array of a batch with its counterpart from the other end, all by one share. *targets
 *  gives [classes] shares for each, from labels of 0 to classes - 1. Both can only be outputs. */
OM_API om_stream *om_pipe_mix(om_pipeline *pipeline, om_stream *arrays, om_stream *labels,
                              int32_t classes, const om_mix_options *options, om_stream **targets);

#endif
