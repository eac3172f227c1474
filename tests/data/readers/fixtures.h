/* Small data sets in the scratch folder, and what is found in them as text. */
#ifndef OM_TESTS_DATA_READERS_FIXTURES_H
#define OM_TESTS_DATA_READERS_FIXTURES_H

#include "data/bytes.h"
#include "data/dataset.h"
#include "formats/scratch.h"

/* A PNG file of noise that seed picks. */
void write_picture(const char *path, uint64_t seed, int32_t side);

/* A tiny picture at each path; they end with NULL. */
void write_pictures(const char *const *paths);

om_bytes read_file(const char *path);
void write_gzip(const char *path, const om_bytes *contents);

om_status try_open(const char *path, const om_dataset_options *options, om_dataset **dataset);
om_dataset *must_open(const char *path, const om_dataset_options *options);
void must_pack(const char *from, const char *format, const char *to);

/* Opens path and finds its labels. */
om_status try_labels(const char *path, const om_dataset_options *options);

/* "name=label|" for each sample; and "label:name*samples|" for each class. */
void assert_samples(const char *path, const om_dataset_options *options, const char *expected);
void assert_classes(const char *path, const om_dataset_options *options, const char *expected);

/* Skips it, and adds one to the int at count. */
om_bad_sample_fn count_bad;

#endif
