/** Making an int8 model of a float one, and measuring how well two models agree.
 *
 *  Callbacks may be NULL, and run on the calling thread. The library owns what they are given, and
 *  later releases may add fields to it. A signal-to-noise ratio (SNR) is in decibels, and infinite
 *  where there is no noise. That of logits leaves out each image's mean, which changes no
 *  probability. */
#ifndef OMMAT_QUANTIZE_H
#define OMMAT_QUANTIZE_H

#include <ommat/train.h>

/** How the range of each layer's output is chosen. */
typedef enum om_calibration {
    OM_CALIBRATE_DEFAULT = 0,     /**< Least error. */
    OM_CALIBRATE_MIN_MAX = 1,     /**< All that was seen. */
    OM_CALIBRATE_PERCENTILE = 2,  /**< All but the rarest values at each end. */
    OM_CALIBRATE_LEAST_ERROR = 3, /**< The least squared error of rounding and clipping. */
} om_calibration;

/** A layer, with the batch norm, the addition and the activation that follow it. NaN stands for a
 *  figure that does not apply. */
typedef struct om_quantized_layer {
    const char *name;
    const char *op;     /**< Such as "conv2d+add+relu". */
    const char *reason; /**< Why it stays in float, or NULL if it is int8. */
    double weight_snr;  /**< Of rounding its weights. */
    double output_snr;  /**< Of rounding its output. */
    /** Of its output, on a few of the images. The last layer's is against the float model's logits;
     *  the others' are against the float layer as equalized. */
    double total_snr;
    double scale; /**< Its output is (byte - zero_point) * scale. */
    int32_t zero_point;
} om_quantized_layer;

/** Hears how one layer came out. */
typedef void om_quantized_layer_fn(const om_quantized_layer *layer, void *user);

/** How alike two models' answers are. Start with {.size = sizeof(om_agreement)}, so that later
 *  releases can add fields. */
typedef struct om_agreement {
    size_t size;
    int64_t count; /**< Images. */
    double top1;   /**< The share of them that both models give one label; NaN if they give none. */
    double snr;    /**< Of the logits, or else of the last layers. */
    /** How many of the images were also calibrated on. Only om_model_quantize knows that. */
    int64_t calibrated;
} om_agreement;

typedef struct om_quantize_options {
    size_t size; /**< Set by OM_QUANTIZATION. */
    om_note_fn *on_note;
    om_dataset_progress_fn *on_progress;
    om_quantized_layer_fn *on_layer; /**< Hears of each layer in order, once all is done. */
    void *user;
    /** Unless NULL, it receives what om_model_compare gives, before the result is saved: on
     *  validation or, if that is NULL, on the calibration images. */
    om_agreement *agreement;
    om_dataset *validation;
    /** Shell globs or modules' names, ending with NULL, of layers that stay in float, and of layers
     *  that are not left there for their noise. Each must match a layer. */
    const char *const *keep_float, *const *force_int8;
    /** The noisiest layers stay in float until the logits have this SNR. NULL means 15, and 0
     *  keeps none. */
    const double *min_snr;
    double percentile; /**< Above 50, up to 100; implies OM_CALIBRATE_PERCENTILE. 0 means 99.999. */
    uint64_t seed;     /**< Picks the samples. */
    int32_t samples;   /**< At most so many are read. 0 means 200. */
    om_calibration method;
    int32_t no_bias_correction; /**< Non-zero: biases stay as they are. */
    int32_t no_equalization;    /**< Non-zero: small channels are not scaled up. */
    /** Non-zero: weights are a little more exact, and slower on AVX2 without VNNI. */
    int32_t full_range;
    int32_t reserved; /**< Zero. */
} om_quantize_options;

#define OM_QUANTIZATION(...)                                                                       \
    (&(om_quantize_options){.size = sizeof(om_quantize_options), __VA_ARGS__})

/** Makes a new model, with model's labels, preprocessing and device, that computes in 8-bit
 *  integers. dataset has images like those that it will see, and needs no labels. Unless path is
 *  NULL, the result is saved there as by om_model_save, as the last step; a bad path fails before
 *  any work. An imported model must take one batch of images, and need not be a classifier. Its
 *  result has the same inputs and outputs, unless path ends in .safetensors. */
OM_API om_status om_model_quantize(om_model *model, om_dataset *dataset, const char *path,
                                   const om_quantize_options *options, om_model **int8);

typedef struct om_compare_options {
    size_t size; /**< Set by OM_COMPARISON. */
    om_dataset_progress_fn *on_progress;
    void *user;
    uint64_t seed;    /**< With samples, picks the same ones as in om_model_quantize. */
    int32_t samples;  /**< At most so many are read. 0 means 200. */
    int32_t reserved; /**< Zero. */
} om_compare_options;

#define OM_COMPARISON(...) (&(om_compare_options){.size = sizeof(om_compare_options), __VA_ARGS__})

/** Runs two models of as many classes on images that are preprocessed for the first. dataset needs
 *  no labels. */
OM_API om_status om_model_compare(om_model *model, om_model *other, om_dataset *dataset,
                                  const om_compare_options *options, om_agreement *agreement);

#endif
