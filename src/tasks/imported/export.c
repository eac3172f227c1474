/* Any model as an ONNX document. */
#include "core/text.h"
#include "formats/export/layers.h"
#include "formats/export/metadata.h"
#include "tasks/imported/inside.h"
#include "tasks/quantize/lift.h"

om_status om_layers_document(const om_qnet *net, const om_model *like, om_onnx_document *document) {
    const om_model_info *info = &like->info;
    const om_imported *imported = like->imported;
    om_onnx_ends ends = {
        .name = info->architecture,
        .input = om_model_input(like, 0)->name,
        .output = om_model_output(like, 0)->name,
        .input_shape = OM_SHAPE(-1, info->channels, info->height, info->width),
        .output_shape = imported ? imported->scores : OM_SHAPE(-1, info->classes),
        .channels_last = imported && imported->channels_last,
        .softmax = imported ? imported->softmax : NULL,
    };
    ends.output_shape.dims[OM_N] = -1;
    if (ends.channels_last) {
        ends.input_shape = OM_SHAPE(-1, info->height, info->width, info->channels);
    }
    const om_port_info *port = om_model_input(like, 0);
    for (int axis = 0; axis < port->rank; axis++) {
        ends.input_shape.dims[axis] = port->dims[axis] < 0 ? -1 : ends.input_shape.dims[axis];
    }
    OM_TRY(om_onnx_from_layers(net, &ends, document));
    return om_onnx_write_config(&like->classifier, document);
}

/* A classifier has been seen to take any batch, and images of the size that is in use. */
static void declare_sizes(const om_model *model, Onnx__GraphProto *graph) {
    const om_imported *imported = model->imported;
    Onnx__ValueInfoProto *input = om_onnx_only_input(graph);
    if (!imported->one_by_one) {
        om_onnx_declare_size(input, OM_N, -1);
        om_onnx_declare_size(graph->output[0], OM_N, -1);
    }
    for (int i = 0; i < 2; i++) {
        int axis = (imported->channels_last ? 1 : OM_H) + i;
        if (imported->ports->dims[axis] >= 0) {
            om_onnx_declare_size(input, axis, i ? model->info.width : model->info.height);
        }
    }
}

static om_status copy_imported(const om_model *model, om_onnx_document *document) {
    om_imported *imported = model->imported;
    pthread_mutex_lock(&imported->storing);
    om_onnx_network_store(imported->network);
    om_status status = om_onnx_copy(&imported->network->document, document);
    pthread_mutex_unlock(&imported->storing);
    OM_TRY(status);
    Onnx__GraphProto *graph = om_onnx_edit(document).graph;
    graph->n_output = (size_t)imported->output_count;
    om_onnx_prune(document);
    if (model->info.classes) {
        declare_sizes(model, graph);
    }
    return model->info.channels ? om_onnx_write_config(&model->classifier, document)
                                : document->status;
}

om_status om_model_document(const om_model *model, om_onnx_document *document) {
    if (model->imported) {
        return copy_imported(model, document);
    }
    if (!model->classifier.net) {
        return om_layers_document(&model->classifier.int8, model, document);
    }
    om_qnet net = {0};
    om_status status = om_lift_model(model, &net);
    if (status == OM_OK) {
        status = om_layers_document(&net, model, document);
    }
    om_qnet_free(&net);
    return status;
}

om_status om_check_export(const om_model *model, const char *path) {
    const char *source = model->info.weights_file;
    if (!om_ends_with(path, ".onnx") || om_is_folder(path)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%.800s: give a file whose name ends in .onnx", path);
    }
    return source && om_is_same_file(source, path)
               ? OM_FAIL(OM_ERROR_ARGUMENT,
                         "%.800s is the model's own file, so it stays: give another", path)
               : OM_OK;
}

om_status om_write_export(const om_model *model, const om_path *file) {
    om_onnx_document document = {0};
    om_status status = om_blame(om_model_document(model, &document), om_model_name(model));
    if (status == OM_OK) {
        status = om_path_make_parents(file);
    }
    if (status == OM_OK) {
        status = om_onnx_write(&document, file->text);
    }
    om_onnx_document_free(&document);
    return status;
}
