/* The inside of a pipeline. */
#ifndef OM_DATA_PIPELINE_PIPELINE_H
#define OM_DATA_PIPELINE_PIPELINE_H

#include "data/pipeline/queue.h"

struct om_pipeline {
    om_pipeline_options options;
    om_stream_graph graph;
    om_order order;
    om_batch_queue *queue; /* NULL until it is built. */
    om_pipeline_info info;
    om_status status;
    char error[OM_MESSAGE_BYTES];
};

/* Fails with the pipeline's sticky error, if it has one. */
om_status om_pipeline_check_usable(const om_pipeline *pipeline);

/* Sets the position in its info. */
void om_pipeline_move_to(om_pipeline *pipeline, int64_t epoch, int64_t batch);

#endif
