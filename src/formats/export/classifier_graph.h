/* What image classifiers' graphs have in common, whoever exported them. */
#ifndef OM_FORMATS_EXPORT_CLASSIFIER_GRAPH_H
#define OM_FORMATS_EXPORT_CLASSIFIER_GRAPH_H

#include "formats/export/edit.h"

/* The Softmax or LogSoftmax whose result is the first output, in whatever shape; or NULL. */
Onnx__NodeProto *om_onnx_final_softmax(const Onnx__GraphProto *graph);

/* Whether it first divides its images by 127 to 256, and so takes pixels from 0 to 255. */
bool om_onnx_scales_pixels(const Onnx__GraphProto *graph);

/* Frees each Reshape from the batch size that it was exported with. That is a guess at what the
 * sizes mean, so trace the result. Returns whether anything changed. */
bool om_onnx_free_batch(om_onnx_document *document, int64_t batch);

#endif
