/** The spectrum of a loss's Hessian, from Hessian-vector products: its top eigenvalues, its trace
 *  and its density. The same seed, device and thread count give the same bits. */
#ifndef OMMAT_CURVATURE_H
#define OMMAT_CURVATURE_H

#include <ommat/train.h>

/** The result of a measurement. */
typedef struct om_curvature om_curvature;

/** How far a measurement has come. The library owns it, and later releases may add fields. */
typedef struct om_curvature_progress {
    double products; /**< So far, with the finished part of the current one. */
    int32_t planned; /**< In all; 0 until the eigenvalues have been found. */
    double residual; /**< The largest so far, as a share of its eigenvalue; or infinity. */
} om_curvature_progress;

/** Called after each batch, on the calling thread. Returns false to cancel. */
typedef bool om_curvature_progress_fn(const om_curvature_progress *progress, void *user);

typedef struct om_curvature_options {
    size_t size;                     /**< Set by OM_CURVATURE. */
    const om_device_options *device; /**< NULL means a model's own, or all defaults. */
    om_note_fn *on_note; /**< Hears what was assumed in matching classes to a model's. */
    om_curvature_progress_fn *on_progress;
    void *user; /**< For both. */
    uint64_t seed;
    int64_t memory_bytes;   /**< The most for Lanczos vectors, and again for samples and what is
                                 kept of their activations. 0 means 2 GiB. */
    double tolerance;       /**< For a residual, as a share of its eigenvalue. 0 means 0.001. */
    int32_t top;            /**< Eigenvalues to find, at most 200. 0 means 5. */
    int32_t max_steps;      /**< Products to spend on them. 0 means 100 + 20 * top. */
    int32_t probes;         /**< For the trace, from 2 to 100,000. 0 means 16, or
                                 up to 1,000 for a model whose products are cheap. */
    int32_t density_probes; /**< From 2 to 1,000. 0 means no density. */
    int32_t density_steps;  /**< Products for each of those, at most 1,000. 0 means 24. */

    /* These are for om_model_curvature alone. */
    int32_t samples; /**< A seeded choice, or all if there are no more. 0 means as many as have the
                          pixels of 32 at 224x224, but from 8 to 2,048. */
    int32_t batch_size; /**< 0 means 16. */
    om_mode mode;       /**< OM_EVALUATE, or OM_PROBE for each batch's own statistics. */

    /** Its ranks share the work, and all get the result. For om_module_curvature, each brings
     *  batches of its own. */
    om_group *group;
} om_curvature_options;

#define OM_CURVATURE(...)                                                                          \
    (&(om_curvature_options){.size = sizeof(om_curvature_options), __VA_ARGS__})

/** Measures a model's mean cross-entropy on a data set, whose classes are matched to its own by
 *  name. The Hessian is that in the trainable parameters. No weight or statistic changes, but no
 *  other thread may use the model meanwhile. */
OM_API om_status om_model_curvature(om_model *model, om_dataset *dataset,
                                    const om_curvature_options *options, om_curvature **curvature);

/** The same for a loss of your own, in the trainable parameters of an OM_F32 module.
 *
 *  tensors holds batch_count batches in a row, of input_count tensors each. loss gets a batch as
 *  its inputs, and returns the mean over the first axis of the first: batches count in proportion
 *  to that length. It must draw nothing and assign nothing, so OM_TRAIN will not do. */
OM_API om_status om_module_curvature(const om_module *module, om_loss_fn *loss, void *user,
                                     int input_count, int batch_count, om_tensor *const *tensors,
                                     const om_curvature_options *options, om_curvature **curvature);

/** Frees a result. NULL is allowed. */
OM_API void om_curvature_destroy(om_curvature *curvature);

/** What was measured. The result owns it, and later releases may add fields. */
typedef struct om_curvature_info {
    int64_t parameters; /**< The Hessian's side. */
    int64_t samples;
    int64_t batch; /**< The first batch's length. */
    /** For a model, each sample's file, with its offset or key, in order of use; otherwise NULL. */
    const char *const *sample_names;
    double loss;

    /** From the most positive down, so a negative one comes last whatever its size. One that is
     *  repeated exactly may be listed once. */
    const double *eigenvalues;
    const double *residuals; /**< The Hessian has an eigenvalue within this distance of each. */
    int32_t count;           /**< top, or parameters if that is less. */
    int32_t converged;       /**< Zero if max_steps came before the tolerance. */
    double lowest;           /**< The least eigenvalue is at most this, which is not refined. */
    double lowest_residual;

    double trace;
    double trace_error; /**< The standard error of the mean over probes. */
    int32_t probes;

    int32_t density_probes, density_steps;
    int32_t products;
    /** For each of density_probes, density_steps places in the spectrum, and the shares of all
     *  eigenvalues that they stand for. */
    const double *nodes, *weights;
    int64_t vector_bytes; /**< What was used of memory_bytes. */
} om_curvature_info;

/** A result's figures. */
OM_API const om_curvature_info *om_curvature_describe(const om_curvature *curvature);

/** Draws the density as an SVG file. Fails if none was measured. */
OM_API om_status om_curvature_plot(const om_curvature *curvature, const char *path);

#endif
