/* A small data set in the working directory, and the standard pipelines on it. */
#ifndef OM_TESTS_DATA_PIPELINE_FIXTURES_H
#define OM_TESTS_DATA_PIPELINE_FIXTURES_H

#include "formats/scratch.h"
#include "tasks/feed.h"

enum { SAMPLES = 23, CLASSES = 5 };

extern const om_preprocessing small_recipe;
extern const om_augmentation every_augmentation;

/* Sample i is the file "i.image", of some format and size, with the label i % CLASSES. */
const char *file_of(int64_t index);
om_dataset *write_dataset(const om_dataset_options *options);
om_dataset *reopen_dataset(const om_dataset_options *options);

om_feed feed_of(om_dataset *dataset, const om_pipeline_options *options);
om_pipeline *training_on(om_dataset *dataset, const om_pipeline_options *options);

/* Of a batch's samples and all its outputs. */
uint64_t digest_of(const om_batch *batch);

/* That of the next batch, or 0 at an epoch's end. */
uint64_t next_digest(om_pipeline *pipeline);

#endif
