/* Writes a data set as record files. */
#include "core/error.h"
#include "core/memory.h"
#include "core/new_file.h"
#include "core/options.h"
#include "core/random.h"
#include "data/readers/class_files.h"
#include "data/readers/handle.h"
#include "data/writers/staging.h"
#include "data/writers/targets.h"
#include "data/writers/writer.h"

#include <string.h>
#include <sys/stat.h>

OM_ENDS_WITH(om_pack_options, reserved);

typedef struct split {
    om_bytes indices; /* Of its samples, as int64_t. */
    om_targets targets;
    om_path staged_data;
    om_output output;
} split;

typedef struct packing {
    om_dataset *dataset;
    const om_format *format;
    om_pack_options options;
    const om_census *census;
    om_staging staging;
    split splits[OM_PARTS], *current;
} packing;

static const om_format *writable_format(int index) {
    for (const om_format *each = om_record_formats; each->reader; each++) {
        if (each->writer && index-- == 0) {
            return each;
        }
    }
    return NULL;
}

const char *om_pack_format_name(int index) {
    const om_format *format = writable_format(index);
    return format ? format->reader->name : NULL;
}

static om_status blame_output(om_status status, const split *each) {
    if (status == OM_ERROR_IO) {
        om_set_error("cannot write %s: %s", each->targets.data.text, om_last_error());
    }
    return status;
}

static om_status create(const om_path *temporary, const om_path *target, FILE **stream) {
    *stream = fopen(temporary->text, "wbxe");
    return *stream ? OM_OK : om_cannot_write(target->text);
}

static om_status open_staged(packing *self, const om_path *target, FILE **stream) {
    om_path temporary;
    OM_TRY(om_staging_add(&self->staging, target->text, &temporary));
    return create(&temporary, target, stream);
}

static om_status add_sample(const om_swept *swept, void *user) {
    packing *self = user;
    om_output *output = &self->current->output;
    const om_class *its_class = om_classes_find(&self->census->classes, swept->sample.label);
    om_status status = self->format->writer->add(output, swept, its_class);
    if (status != OM_OK) {
        return status == OM_ERROR_IO ? blame_output(status, self->current)
                                     : om_blame_sample(status, self->dataset, swept->index);
    }
    output->records++;
    /* A full disk should not take a pass over the rest to show. */
    return output->data && ferror(output->data) ? om_cannot_write(self->current->targets.data.text)
                                                : OM_OK;
}

static om_status shuffle(om_bytes *indices, uint64_t seed) {
    int64_t count = (int64_t)(indices->length / sizeof(int64_t));
    om_bytes shuffled = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < count; i++) {
        const int64_t *index = (int64_t *)indices->bytes + om_random_permuted(seed, count, i);
        status = om_bytes_append(&shuffled, index, sizeof *index);
    }
    om_bytes_free(indices);
    *indices = shuffled;
    return status;
}

static om_status add_samples(packing *self, split *each) {
    OM_TRY(self->options.shuffle ? shuffle(&each->indices, self->options.seed) : OM_OK);
    om_sweep sweep = {
        .activity = "Packing",
        .depth = OM_SWEEP_IMAGE_FILES,
        .count = (int64_t)(each->indices.length / sizeof(int64_t)),
        .indices = (int64_t *)each->indices.bytes,
        .take = add_sample,
        .user = self,
    };
    self->current = each;
    OM_TRY(om_run_sweep(self->dataset, &sweep));
    if (each->output.records == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: every sample for it is bad", each->targets.shown.text);
    }
    return OM_OK;
}

static om_status write_streams(packing *self, split *each) {
    om_output *output = &each->output;
    om_status status = create(&each->staged_data, &each->targets.data, &output->data);
    status = status == OM_OK ? open_staged(self, &each->targets.index, &output->index) : status;
    status = status == OM_OK ? add_samples(self, each) : status;
    status = om_close_durably(output->data, each->targets.data.text, status);
    return om_close_durably(output->index, each->targets.index.text, status);
}

static om_status write_database(packing *self, split *each) {
    const om_writer *writer = self->format->writer;
    om_status status = blame_output(writer->begin(&each->output, each->staged_data.text), each);
    status = status == OM_OK ? add_samples(self, each) : status;
    om_status ended = writer->end(&each->output, status);
    return status == OM_OK ? blame_output(ended, each) : status;
}

static om_status write_classes(packing *self, const split *each) {
    struct stat data;
    if (stat(each->staged_data.text, &data) != 0) {
        return om_cannot_write(each->targets.data.text);
    }
    om_packed_heading heading = {each->output.records, data.st_size,
                                 self->census->labels.may_count_from_one};
    FILE *stream = NULL;
    OM_TRY(open_staged(self, &each->targets.classes, &stream));
    om_write_packed_classes(stream, &heading, &self->census->classes);
    return om_close_durably(stream, each->targets.classes.text, OM_OK);
}

static om_status write_split(packing *self, split *each) {
    OM_TRY(om_staging_add(&self->staging, each->targets.data.text, &each->staged_data));
    OM_TRY(self->format->writer->begin ? write_database(self, each) : write_streams(self, each));
    return write_classes(self, each);
}

static om_status write_splits(packing *self, const char *path) {
    om_dataset *dataset = self->dataset;
    bool several = dataset->whole->has_splits && dataset->info.split == OM_SPLIT_WHOLE;
    for (int64_t i = 0; i < dataset->info.samples; i++) {
        int64_t within = i;
        om_part part = several ? om_find_source(dataset, &within)->part : OM_PART_NONE;
        OM_TRY(om_bytes_append(&self->splits[part].indices, &i, sizeof i));
    }
    for (om_part part = 0; part < OM_PARTS; part++) {
        if (self->splits[part].indices.length > 0) {
            OM_TRY(om_choose_targets(dataset, self->format, path,
                                     several ? om_part_name(part) : NULL,
                                     &self->splits[part].targets));
        } else {
            OM_TRY(om_check_no_stale_split(self->format, path, om_part_name(part)));
        }
    }
    OM_TRY(om_take_census(dataset, &self->census));
    for (split *each = self->splits; each < self->splits + OM_PARTS; each++) {
        OM_TRY(each->indices.length > 0 ? write_split(self, each) : OM_OK);
    }
    return OM_OK;
}

static om_status read_arguments(packing *self, const char *format, const om_pack_options *options) {
    OM_TRY(om_options_read(&self->options, sizeof self->options, options));
    OM_TRY(om_options_check_reserved(self->options.reserved));
    for (int i = 0; (self->format = writable_format(i)); i++) {
        if (strcmp(format, self->format->reader->name) == 0) {
            return OM_OK;
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "this build cannot write the format \"%s\"", format);
}

om_status om_dataset_pack(om_dataset *dataset, const char *format, const char *path,
                          const om_pack_options *options) {
    if (!dataset || !format || !path || !*path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_dataset_pack: an argument is NULL or empty");
    }
    packing *self = om_alloc(1, sizeof *self);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    self->dataset = dataset;
    om_status status = read_arguments(self, format, options);
    status = status == OM_OK ? write_splits(self, path) : status;
    status = om_staging_finish(&self->staging, status);
    for (split *each = self->splits; each < self->splits + OM_PARTS; each++) {
        if (status == OM_OK && each->output.records > 0 && self->options.on_packed) {
            self->options.on_packed(each->targets.shown.text, each->output.records,
                                    self->options.user);
        }
        om_bytes_free(&each->indices);
        om_bytes_free(&each->output.buffer);
    }
    om_free(self);
    return status;
}
