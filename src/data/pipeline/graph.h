/* A pipeline's operators, and running them on one sample. */
#ifndef OM_DATA_PIPELINE_GRAPH_H
#define OM_DATA_PIPELINE_GRAPH_H

#include "core/tensor.h"
#include "data/pipeline/operator.h"

enum { OM_MAX_STREAMS = 1024, OM_MAX_OUTPUTS = 16 };

typedef struct om_stream_graph {
    om_stream **streams; /* Each after its operands. */
    int stream_count;
    int random_count;
    om_stream *outputs[OM_MAX_OUTPUTS];
    int output_count;
    om_dataset *dataset; /* NULL if it has only inputs. */
    bool needs_image;
    /* A bit for each sample that has been through without a failure. NULL if it has inputs. */
    atomic_uchar *sound;
    int input_count;
    om_tensor **fed; /* The next batch's: fed_count for each input. */
    int32_t fed_count;
} om_stream_graph;

/* One sample to make, and where it goes. */
typedef struct om_sample_job {
    int64_t sample;
    uint64_t seed;
    int64_t epoch, drawn_for; /* With the seed, they decide its random numbers. */
    const om_batch *batch;
    int32_t row;
} om_sample_job;

/* What one thread runs samples with. */
typedef struct om_workbench {
    om_scratch scratch;
    om_sample sample;
    om_item *items; /* One for each stream. */
} om_workbench;

/* Checks and adds a stream, as om_add_stream describes. */
om_status om_streams_add(om_stream_graph *graph, om_stream stream, const void *options,
                         om_stream **added);

/* Decides what is computed, and where, once the outputs are set. */
om_status om_streams_plan(om_stream_graph *graph);

void om_streams_free(om_stream_graph *graph);

/* Lets go of what was fed. */
void om_streams_forget_fed(om_stream_graph *graph);

/* A tensor for count samples of an output. */
om_status om_output_tensor(const om_stream *output, int32_t count, om_tensor **tensor);

/* One sample's bytes in it. */
size_t om_output_bytes(const om_stream *output);

om_status om_workbench_open(const om_stream_graph *graph, om_workbench *bench);
void om_workbench_close(om_workbench *bench);

/* Writes one row of each output. A failure's message names the sample. */
om_status om_run_sample(const om_stream_graph *graph, om_workbench *bench,
                        const om_sample_job *job);

/* Runs the operators that need a whole batch. */
void om_finish_batch(const om_stream_graph *graph, uint64_t key, om_tensor *const *outputs,
                     int32_t count, int threads);

#endif
