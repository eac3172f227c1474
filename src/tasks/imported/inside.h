/* What the files of this folder share. */
#ifndef OM_TASKS_IMPORTED_INSIDE_H
#define OM_TASKS_IMPORTED_INSIDE_H

#include "formats/export/classifier_graph.h"
#include "formats/onnx/network.h"
#include "tasks/model.h"

/* om_imported_load for a document in memory, which stays the caller's. */
om_status om_imported_from(const om_onnx_document *document, const om_device_options *device,
                           om_imported **imported, om_classifier *classifier);

/* Fills in the ports, and the other facts that come straight from the network. */
om_status om_imported_list_ports(om_imported *imported);

typedef struct om_probe {
    om_shape scores;
    uint64_t shapes;   /* A hash of those of all that it computes from the images. */
    bool mixes_images; /* The size of one of them is no multiple of the batch. */
} om_probe;

/* Traces a batch, and fails unless that gives a row of scores an image. */
om_status om_imported_probe(const om_imported *imported, const om_preprocessing *recipe,
                            int64_t batch, om_probe *found);

/* Gives a float classifier its module, and the facts about its head. */
om_status om_imported_make_module(om_imported *imported, om_classifier *classifier);

/* Fills an empty document with the model as it is now. The caller frees it, even on failure. */
om_status om_model_document(const om_model *model, om_onnx_document *document);

/* The same for layers that stand for a classifier, whose input and output the graph gets. */
om_status om_layers_document(const om_qnet *net, const om_model *like, om_onnx_document *document);

#endif
