/* Finding a classifier's last layer in its graph, and replacing it. */
#ifndef OM_FORMATS_EXPORT_HEAD_H
#define OM_FORMATS_EXPORT_HEAD_H

#include "formats/export/edit.h"

/* The layer that gives the scores. */
typedef struct om_onnx_head {
    Onnx__NodeProto *product; /* NULL if there is none that can be replaced. */
    char **weight, **bias;    /* Where nodes name them. bias may be NULL. */
    int class_axis;           /* Of the weight. */
    int64_t features;
    bool rectified; /* A ReLU follows, as in SqueezeNet. */
} om_onnx_head;

om_onnx_head om_onnx_find_head(const Onnx__GraphProto *graph);

/* Puts in its place one that gives all the classes the same score. */
om_status om_onnx_replace_head(om_onnx_document *document, int32_t classes);

#endif
