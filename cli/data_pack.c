/* ommat data pack */
#include "command.h"
#include "dataset.h"
#include "interrupt.h"
#include "output.h"

#include <inttypes.h>
#include <limits.h>

static int format = -1;
static const char *out;
static bool shuffle;
static uint64_t seed;

static int read_format(const flag *self, const char *text) {
    return om_pack_format_name(0)
               ? read_choice(self, text)
               : FAIL(STATUS_FAILURE, "this build has no record formats (OMMAT_RECORDS is off)");
}

static const flag flags[] = {
    {"format", "NAME", "tfrecord, recordio or lmdb", .read = read_format, .target = &format,
     .choices = om_pack_format_name},
    {"out", "PATH", "The file to write; a folder for lmdb, or for data with splits",
     .read = read_text, .target = &out},
    {"shuffle", NULL, "Write in a random order, for readers that go straight through",
     .read = read_switch, .target = &shuffle},
    {"seed", "N", "Picks that order (default: 0)", .read = read_seed, .target = &seed},
    {0},
};

static void note_file(const char *path, int64_t records, void *files) {
    if (files) {
        json_array_append_new(files, allocated(json_pack("{so sI}", "file", json_text(path),
                                                         "samples", (json_int_t)records)));
    } else {
        print_text(path, 0);
        printf(": %" PRId64 " record%s\n", records, records == 1 ? "" : "s");
    }
}

static int pack(om_dataset *dataset, bool json) {
    const char *name = om_pack_format_name(format);
    json_t *files = json ? allocated(json_array()) : NULL;
    catch_interruptions(); /* So that what has been written is removed. */
    stop_reading_on(&interruption);
    int status = reading_status(om_dataset_pack(
        dataset, name, out,
        OM_PACK(.on_packed = note_file, .user = files, .seed = seed, .shuffle = shuffle)));
    if (status == STATUS_OK && json) {
        print_json(json_pack("{ss sO sI}", "format", name, "files", files, "bad",
                             (json_int_t)skipped_count()));
    }
    json_decref(files);
    return status;
}

static int run(const invocation *call) {
    if (format < 0 || !out) {
        return FAIL(STATUS_USAGE, "--%s is missing (see ommat data pack --help)",
                    format < 0 ? "format" : "out");
    }
    om_dataset *dataset = NULL;
    int status = open_dataset(call->operands, call->operand_count, chosen_split(), &dataset);
    status = status == STATUS_OK ? pack(dataset, call->json) : status;
    om_dataset_release(dataset);
    if (status != STATUS_OK) {
        die_if_interrupted();
    }
    return finish_reading(status);
}

const command data_pack_command = {
    .name = "data pack",
    .summary = "Converts a data set to TFRecord, RecordIO or LMDB, with index files.",
    .operands = "DATA... --format NAME --out PATH",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .example = "ommat data pack photos/train --format tfrecord --out train.tfrecord",
    .flags = {flags, dataset_flags, pass_flags},
    .run = run,
};
