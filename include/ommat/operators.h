/** A pipeline's operators.
 *
 *  Each adds a stream, or returns NULL if it or the pipeline has failed. An argument that is a
 *  stream of numbers can differ from sample to sample; where it is optional, NULL means its
 *  default. Random operators draw by the order in which they were added, so give each its own
 *  statement. */
#ifndef OMMAT_OPERATORS_H
#define OMMAT_OPERATORS_H

#include <ommat/pipeline.h>

/** Records to labels. A record without exactly one whole number for a label is a bad sample. */
OM_API om_stream *om_pipe_labels(om_pipeline *pipeline, om_stream *records);

/** Numbers: always value; 1 with a probability, and else 0; uniform from low to high. */
OM_API om_stream *om_pipe_constant(om_pipeline *pipeline, float value);
OM_API om_stream *om_pipe_coin_flip(om_pipeline *pipeline, float probability);
OM_API om_stream *om_pipe_uniform(om_pipeline *pipeline, float low, float high);

/** Records to OM_U8 tensors: the image file [length], or raw pixels [H, W, C]. */
OM_API om_stream *om_pipe_encoded(om_pipeline *pipeline, om_stream *records);

/** Records, which need hold no image, to tensors: for OM_F32 all their labels [count], and for
 *  OM_I64 their one whole label [1]. */
OM_API om_stream *om_pipe_label_values(om_pipeline *pipeline, om_stream *records, om_dtype dtype);

typedef struct om_feature_options {
    size_t size; /**< Set by OM_FEATURE. */
    /** The shape that numbers must fill. One side may be -1, for as many as they need. NULL means
     *  [count]. */
    const int64_t *dims;
    int32_t rank; /**< At most 7. */
    int32_t reserved;
} om_feature_options;

#define OM_FEATURE(...) (&(om_feature_options){.size = sizeof(om_feature_options), __VA_ARGS__})

/** tf.Examples, which need hold no image, to tensors: a feature's OM_F32 or OM_I64 numbers, or the
 *  OM_U8 bytes of its one string. A record that lacks the key, or has no values under it, gives a
 *  tensor [0]. One that has another kind there is a bad sample. */
OM_API om_stream *om_pipe_feature(om_pipeline *pipeline, om_stream *records, const char *key,
                                  om_feature_kind kind, const om_feature_options *options);

/** What om_pipe_random draws from. */
typedef enum om_distribution {
    OM_DRAW_UNIFORM = 0, /**< From parameters[0] up to parameters[1]. */
    OM_DRAW_NORMAL = 1,  /**< The parameters are the mean and the standard deviation. */
    OM_DRAW_COIN = 2,    /**< 1 with the probability parameters[0], and else 0. */
    OM_DRAW_CHOICE = 3,  /**< One of the parameters. */
} om_distribution;

typedef struct om_random_options {
    size_t size; /**< Set by OM_RANDOM. */
    const int64_t *dims;
    int32_t rank;  /**< At most 7. */
    int32_t whole; /**< Non-zero: rounded to the nearest whole number. */
} om_random_options;

#define OM_RANDOM(...) (&(om_random_options){.size = sizeof(om_random_options), __VA_ARGS__})

/** OM_F32 tensors of independent random numbers. */
OM_API om_stream *om_pipe_random(om_pipeline *pipeline, om_distribution distribution,
                                 const float *parameters, int32_t count,
                                 const om_random_options *options);

/** Tensors to numbers: element number index of count, or the only one. It must be finite. */
OM_API om_stream *om_pipe_element(om_pipeline *pipeline, om_stream *tensors, int32_t index,
                                  int32_t count);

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

/** The same from OM_U8 tensors [length] that hold image files. */
OM_API om_stream *om_pipe_decode_tensors(om_pipeline *pipeline, om_stream *tensors,
                                         const om_decode_options *options);

/** OM_U8 tensors [H, W, channels] to images, of 1 or 3 channels; and images to such tensors. */
OM_API om_stream *om_pipe_images(om_pipeline *pipeline, om_stream *tensors, int32_t channels);
OM_API om_stream *om_pipe_pixels(om_pipeline *pipeline, om_stream *images);

typedef struct om_floats_options {
    size_t size;      /**< Set by OM_FLOATS. */
    float mean[3];    /**< For each channel, on the scale of 0 to 255. */
    float std[3];     /**< Likewise. 0 means 1. */
    om_layout layout; /**< OM_NCHW gives [C, H, W], and OM_NHWC [H, W, C]. */
    int32_t reserved;
} om_floats_options;

#define OM_FLOATS(...) (&(om_floats_options){.size = sizeof(om_floats_options), __VA_ARGS__})

/** Images of any sizes to OM_F32 tensors of (pixel - mean) / std. */
OM_API om_stream *om_pipe_floats(om_pipeline *pipeline, om_stream *images,
                                 const om_floats_options *options);

typedef struct om_crop_options {
    size_t size;               /**< Set by OM_CROP. */
    om_stream *height, *width; /**< Rounded down. NULL or 0 means the image's. */
    om_stream *x, *y; /**< Where it lies in the room that it has, from 0 to 1. NULL means 0.5. */
    int32_t truncate; /**< Non-zero: offsets round down. Otherwise half up. */
    int32_t reserved;
} om_crop_options;

#define OM_CROP(...) (&(om_crop_options){.size = sizeof(om_crop_options), __VA_ARGS__})

/** Crops images. It is an error if the crop does not fit. They have one size if both sides come
 *  from om_pipe_constant; so too for om_pipe_scale, unless it keeps the aspect ratio. */
OM_API om_stream *om_pipe_crop(om_pipeline *pipeline, om_stream *images,
                               const om_crop_options *options);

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
 *  aspect ratio. Zeros mean an area of 0.08 to 1, and an aspect ratio of 3/4 to 4/3. */
OM_API om_stream *om_pipe_random_crop(om_pipeline *pipeline, om_stream *images,
                                      const om_region_options *options);

/** The filter of a resize. All but the nearest antialias. */
typedef enum om_resampling {
    OM_RESAMPLE_LINEAR = 0,
    OM_RESAMPLE_NEAREST = 1,
    OM_RESAMPLE_CUBIC = 2,
    OM_RESAMPLE_LANCZOS = 3,
    OM_RESAMPLE_BOX = 4,
    OM_RESAMPLE_HAMMING = 5,
} om_resampling;

/** How an image meets the size asked for. The last two keep the aspect ratio, and round sides to
 *  the nearest pixel. */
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

typedef struct om_scale_options {
    size_t size; /**< Set by OM_SCALE. */
    /** They need not be whole. A side that is NULL or 0 is scaled as the other one is. */
    om_stream *height, *width;
    /** 0 means no limit. Only a fit that keeps the aspect ratio keeps it at a limit too. */
    float max_height, max_width;
    om_fit fit;
    om_resampling resampling;
    int32_t keep_other_side; /**< Non-zero: OM_FIT_STRETCH leaves a side that is not given. */
    /** Non-zero: a side that was rounded keeps its exact scale, about the centre. Otherwise the
     *  image's edges stay its edges. */
    int32_t subpixel;
    int32_t no_antialias; /**< Non-zero: the filter is not widened for shrinking. */
    int32_t reserved;
} om_scale_options;

#define OM_SCALE(...) (&(om_scale_options){.size = sizeof(om_scale_options), __VA_ARGS__})

/** Resizes images by DALI's rules: sides round to the nearest pixel, and the filter sees the edge
 *  pixels repeated beyond the image. */
OM_API om_stream *om_pipe_scale(om_pipeline *pipeline, om_stream *images,
                                const om_scale_options *options);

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

/** Changes images' brightness, contrast, saturation and hue. */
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
 *  options mean an area of 0.02 to 0.33, and an aspect ratio of 0.3 to 1 / 0.3. */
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
