/* The standard pipelines, built and ready for om_pipeline_next. */
#ifndef OM_TASKS_FEED_H
#define OM_TASKS_FEED_H

#include "core/preprocessing.h"

#include <ommat/feed.h>
#include <ommat/group.h>

/* A random crop would leave little of so small a picture. */
enum { OM_SMALL_SIDE = 64 };

/* A batch's outputs. */
enum {
    OM_FEED_IMAGES,  /* OM_F32 [N, C, H, W] in OM_NHWC. */
    OM_FEED_LABELS,  /* OM_I64 [N], as the data set has them. */
    OM_FEED_TARGETS, /* Only with mixup or cutmix: OM_F32 [N, classes], whose rows sum to 1. */
};

typedef struct om_feed {
    om_dataset *dataset;
    const om_preprocessing *recipe;
    const om_pipeline_options *options;  /* Batch size, seed, threads, the last batch. */
    const om_augmentation *augmentation; /* Training only. NULL means the defaults. */
    int32_t classes;                     /* Only mixup and cutmix need it. */
    const om_group_info *rank;           /* Training only: it makes its part of each batch. */
    const om_model *model;               /* Set by om_feed_from_options, if they name one. */
    bool ignore_exif;
    bool unlabelled; /* Images are the only output. */
} om_feed;

/* Shuffled and augmented. Another sample stands in for one that is skipped. */
om_status om_feed_training(const om_feed *feed, om_pipeline **pipeline);

/* In order, with exactly om_preprocess's values. With the default last batch, each sample comes
 * once in an epoch, unless it is skipped. */
om_status om_feed_evaluation(const om_feed *feed, om_pipeline **pipeline);

/* The images that om_feed_create would give. The feed points to recipe, and to what options point
 * to. */
om_status om_feed_from_options(om_dataset *dataset, const om_feed_options *options,
                               om_preprocessing *recipe, om_feed *feed);

#endif
