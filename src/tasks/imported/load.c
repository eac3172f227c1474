/* From a file to a network, and to what kind of model that is. */
#include "core/arithmetic.h"
#include "core/memory.h"
#include "formats/export/metadata.h"
#include "formats/onnx/elements.h"
#include "formats/recipe.h"
#include "tasks/feed.h"
#include "tasks/imported/inside.h"

#include <stdio.h>

/* A file or a document. It is read again if a change to the graph has to be taken back. */
typedef struct source {
    const char *path;
    const om_importer *format; /* NULL for a document. */
    const om_onnx_document *document;
} source;

/* What a classifier's graph is given before it is opened. */
typedef struct edits {
    bool any_batch, logits;
} edits;

/* 0 unless the shape is that of a batch of images. */
static int channel_axis(const om_shape *input) {
    for (int axis = OM_C; input->rank == 4 && axis <= OM_W; axis += 2) {
        if (input->dims[axis] == 1 || input->dims[axis] == 3) {
            return axis;
        }
    }
    return 0;
}

static bool may_be_scores(const om_shape *output) {
    int long_axes = 0;
    for (int axis = 1; axis < output->rank; axis++) {
        long_axes += output->dims[axis] > 1;
    }
    return output->rank < 0 || ((output->rank == 2 || output->rank == 4) && long_axes <= 1);
}

/* Leaves in wanted those edits that were made. */
static void edit(om_imported *self, om_onnx_document *document, edits *wanted) {
    Onnx__GraphProto *graph = document->model->graph;
    const Onnx__ValueInfoProto *port = om_onnx_only_input(graph);
    om_shape input = port ? om_onnx_declared_shape(port) : (om_shape){0};
    om_shape output =
        graph->n_output == 1 ? om_onnx_declared_shape(graph->output[0]) : (om_shape){0};
    bool may_classify = channel_axis(&input) && may_be_scores(&output);
    const Onnx__NodeProto *softmax = may_classify ? om_onnx_final_softmax(graph) : NULL;
    wanted->any_batch = wanted->any_batch && may_classify && input.dims[OM_N] > 0 &&
                        om_onnx_free_batch(document, input.dims[OM_N]);
    wanted->logits = wanted->logits && softmax;
    self->softmax = NULL;
    if (wanted->logits) {
        om_onnx_builder builder = om_onnx_edit(document);
        om_onnx_expose(&builder, softmax->input[0]);
        self->softmax = strcmp(softmax->op_type, "Softmax") == 0 ? "Softmax" : "LogSoftmax";
    }
}

static om_status open_network(om_imported *self, const source *from, edits *wanted) {
    om_onnx_network_close(self->network);
    self->network = NULL;
    om_onnx_document document = {0};
    om_status status = from->format ? from->format->read(from->path, &document)
                                    : om_onnx_copy(from->document, &document);
    if (status == OM_OK) {
        edit(self, &document, wanted);
        status = document.status;
    }
    if (status != OM_OK) {
        om_onnx_document_free(&document);
        return status;
    }
    return om_onnx_network_open(&document, &self->network);
}

/* A side that the model leaves open is -1. */
static bool takes_images(om_imported *self, int32_t *channels, int64_t *sides) {
    const om_onnx_port *input = self->network->inputs;
    int axis = self->network->input_count == 1 && om_onnx_is_float(input->type)
                   ? channel_axis(&input->shape)
                   : 0;
    self->channels_last = axis == OM_W;
    for (int i = 0; axis && i < 2; i++) {
        sides[i] = input->shape.dims[(self->channels_last ? 1 : OM_H) + i];
        axis = sides[i] != 0 && sides[i] <= OM_MAX_INPUT_SIDE ? axis : 0;
    }
    *channels = axis ? (int32_t)input->shape.dims[axis] : 0;
    return axis != 0;
}

static om_status read_recipe(const json_t *config, const om_model_options *options,
                             const int64_t *sides, om_recipe *recipe) {
    int32_t height = sides[0] > 0 ? (int32_t)sides[0] : recipe->steps.height;
    int32_t width = sides[1] > 0 ? (int32_t)sides[1] : recipe->steps.width;
    int64_t side = options->image_size ? options->image_size : om_max(height, width);
    recipe->crop_fraction = !config && side <= OM_SMALL_SIDE ? 1 : recipe->crop_fraction;
    OM_TRY(om_recipe_resize(recipe, height, width));
    if (config) {
        OM_TRY(om_blame(om_recipe_read_timm(config, recipe), OM_ONNX_CONFIG_KEY));
        OM_TRY(om_blame(om_recipe_read_rounding(config, recipe), OM_ONNX_CONFIG_KEY));
    }
    return om_recipe_override(options, recipe);
}

static om_status check_scores(om_imported *self, const om_preprocessing *recipe) {
    enum { SEVERAL = 43 }; /* A prime that is seldom the size of anything else. */
    const om_onnx_network *network = self->network;
    const om_onnx_port *output = network->outputs;
    int outputs = network->output_count - (self->softmax != NULL);
    if (outputs != 1) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "it has %d outputs", outputs);
    }
    if (!om_onnx_is_float(output->type) || !may_be_scores(&output->shape)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its output is %s %s, not scores [N, classes]",
                       om_onnx_type_of(output->type)->name, om_shape_format(&output->shape).text);
    }
    self->one_by_one = false;
    om_probe one;
    OM_TRY(om_imported_probe(self, recipe, 1, &one));
    self->scores = one.scores;
    om_probe several;
    om_status status = om_imported_probe(self, recipe, SEVERAL, &several);
    self->one_by_one = status != OM_OK || several.mixes_images ||
                       om_shape_count(&several.scores) != SEVERAL * om_shape_count(&self->scores);
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

/* Opens the graph with its Reshapes freed from the declared batch, if it then takes any batch, and
 * computes at that one what it did before. */
static om_status free_batch(om_imported *self, const source *from, edits *made,
                            const om_preprocessing *recipe) {
    int64_t batch = self->network->inputs->shape.dims[OM_N];
    om_probe before;
    om_probe after;
    if (batch <= 0 || om_imported_probe(self, recipe, batch, &before) != OM_OK) {
        return OM_OK;
    }
    made->any_batch = true;
    OM_TRY(open_network(self, from, made));
    if (made->any_batch && (check_scores(self, recipe) != OM_OK || self->one_by_one ||
                            om_imported_probe(self, recipe, batch, &after) != OM_OK ||
                            after.shapes != before.shapes)) {
        made->any_batch = false;
        return open_network(self, from, made);
    }
    return OM_OK;
}

/* Fails only for good. A model that is no classifier is left as its file has it. */
static om_status find_classes(om_imported *self, const source *from, edits made,
                              const om_preprocessing *recipe, int32_t *classes) {
    om_status status = check_scores(self, recipe);
    bool has_one_output = self->network->output_count == 1 + made.logits;
    if (has_one_output && (status != OM_OK || self->one_by_one)) {
        OM_TRY(free_batch(self, from, &made, recipe));
        status = check_scores(self, recipe);
    }
    if (status == OM_OK) {
        *classes = (int32_t)om_shape_count(&self->scores);
    }
    if (status == OM_OK || status == OM_ERROR_MEMORY) {
        return status;
    }
    (void)snprintf(self->no_classifier, sizeof self->no_classifier, "%s", om_last_error());
    return made.logits ? open_network(self, from, &(edits){0}) : OM_OK;
}

static om_status describe_images(om_imported *self, const source *from, edits made,
                                 const json_t *config, const om_model_options *options,
                                 om_classifier *classifier) {
    int64_t sides[2];
    if (!takes_images(self, &classifier->facts.input_channels, sides)) {
        (void)snprintf(self->no_classifier, sizeof self->no_classifier,
                       "it does not take one batch of float images, with 1 or 3 channels");
        return made.logits ? open_network(self, from, &(edits){0}) : OM_OK;
    }
    om_recipe recipe = om_recipe_default(classifier->facts.input_channels);
    const om_preprocessing *steps = &recipe.steps;
    for (int i = 0; !config && i < 3 && om_onnx_scales_pixels(self->network->document.model->graph);
         i++) {
        recipe.steps.mean[i] = 0;
        recipe.steps.std[i] = (float)recipe.steps.rescale;
    }
    OM_TRY(read_recipe(config, options, sides, &recipe));
    OM_TRY(find_classes(self, from, made, steps, &classifier->classes));
    if (!classifier->classes && ((sides[0] > 0 && sides[0] != steps->height) ||
                                 (sides[1] > 0 && sides[1] != steps->width))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "its input is %s, so its images cannot be %dx%d",
                       om_shape_format(&self->network->inputs->shape).text, steps->height,
                       steps->width);
    }
    if (!classifier->classes && !config) { /* A detector or a segmenter sees the whole image. */
        recipe.crop_fraction = 1;
        recipe.steps.resize_mode = OM_RESIZE_SQUASH;
        OM_TRY(om_recipe_resize(&recipe, steps->height, steps->width));
    }
    classifier->preprocessing = recipe.steps;
    classifier->crop_fraction = recipe.crop_fraction;
    return OM_OK;
}

static om_status read_name(const source *from, const json_t *config, om_network_facts *facts) {
    const char *name = from->format ? from->format->name : "ONNX model";
    OM_TRY(om_json_string(config, "architecture", &name));
    if (!*name || strlen(name) >= sizeof facts->name) {
        return OM_FAIL(OM_ERROR_FORMAT, "its architecture needs a name of 1 to %zu bytes",
                       sizeof facts->name - 1);
    }
    memcpy(facts->name, name, strlen(name) + 1);
    return OM_OK;
}

static om_status describe(om_imported *self, const source *from, edits made, const json_t *config,
                          const om_model_options *options, om_classifier *classifier) {
    OM_TRY(om_blame(read_name(from, config, &classifier->facts), OM_ONNX_CONFIG_KEY));
    OM_TRY(describe_images(self, from, made, config, options, classifier));
    if (!classifier->classes) {
        return options->labels_file
                   ? OM_FAIL(OM_ERROR_ARGUMENT, "labels are for an image classifier, but %s",
                             self->no_classifier)
                   : om_onnx_runner_create(self->network, options->device, &self->runner);
    }
    OM_TRY(om_classifier_read_labels(config, OM_ONNX_CONFIG_KEY, options->labels_file, classifier));
    return self->network->is_quantized ? OM_OK : om_imported_make_module(self, classifier);
}

static om_status open_source(const source *from, const om_model_options *options,
                             om_imported **imported, om_classifier *classifier) {
    om_imported *self = *imported = om_alloc(1, sizeof *self);
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    pthread_mutex_init(&self->storing, NULL);
    edits made = {.logits = true};
    OM_TRY(open_network(self, from, &made));
    classifier->weights_bytes += self->network->document.external_bytes;
    json_t *config = NULL;
    om_status status = om_onnx_read_config(&self->network->document, &config);
    if (status == OM_OK) {
        status = describe(self, from, made, config, options, classifier);
    }
    json_decref(config);
    return status == OM_OK ? om_imported_list_ports(self) : status;
}

om_status om_imported_load(const char *path, const om_importer *format,
                           const om_model_options *options, om_imported **imported,
                           om_classifier *classifier) {
    source from = {.path = path, .format = format};
    classifier->weights_file = om_string_copy(path);
    return om_blame(classifier->weights_file ? open_source(&from, options, imported, classifier)
                                             : OM_ERROR_MEMORY,
                    path);
}

om_status om_imported_from(const om_onnx_document *document, const om_device_options *device,
                           om_imported **imported, om_classifier *classifier) {
    return open_source(&(source){.document = document}, OM_MODEL(.device = device), imported,
                       classifier);
}

void om_imported_free(om_imported *imported) {
    if (imported) {
        om_onnx_runner_destroy(imported->runner);
        om_onnx_network_close(imported->network);
        pthread_mutex_destroy(&imported->storing);
        om_free(imported->ports);
        om_free(imported);
    }
}
