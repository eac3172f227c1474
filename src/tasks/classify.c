/* An image to its labels. */
#include "core/error.h"
#include "core/tensor.h"
#include "data/preprocess.h"
#include "tasks/model.h"
#include "tasks/ranking.h"

/* Frees image, so that its pixels are gone before the network runs. */
static om_status image_to_input(const om_model *model, om_image *image, om_tensor **input) {
    const om_preprocessing *recipe = &model->classifier.preprocessing;
    om_shape shape = OM_SHAPE(1, recipe->channels, recipe->height, recipe->width);
    om_tensor *tensor = NULL;
    om_status status = om_tensor_new(&shape, OM_NHWC, &tensor);
    if (status == OM_OK) {
        status = om_preprocess(image, recipe, tensor->data);
    }
    om_image_free(image);
    if (status == OM_OK) {
        *input = tensor;
    } else {
        om_tensor_release(tensor);
    }
    return status;
}

/* The input is NHWC, as pixels are and as the network runs fastest. */
static om_status file_to_input(const om_model *model, const char *path, om_tensor **input) {
    om_image image;
    OM_TRY(om_image_load(path, model->info.channels, model->apply_exif, &image));
    return image_to_input(model, &image, input);
}

static om_status copy_to_nchw(const om_tensor *nhwc, om_tensor **nchw) {
    OM_TRY(om_tensor_new(&nhwc->shape, OM_NCHW, nchw));
    const int64_t *dims = om_tensor_dims(nhwc);
    int64_t channels = dims[1];
    int64_t pixels = dims[2] * dims[3];
    const float *from = nhwc->data;
    float *to = (*nchw)->data;
    for (int64_t c = 0; c < channels; c++) {
        for (int64_t pixel = 0; pixel < pixels; pixel++) {
            to[c * pixels + pixel] = from[pixel * channels + c];
        }
    }
    return OM_OK;
}

om_status om_model_preprocess(const om_model *model, const char *path, om_tensor **input) {
    if (input) {
        *input = NULL;
    }
    if (!model || !path || !input) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the model, the path or the input's pointer is NULL");
    }
    OM_TRY(om_model_require_images(model));
    om_tensor *nhwc = NULL;
    OM_TRY(om_blame(file_to_input(model, path, &nhwc), path));
    om_status status = copy_to_nchw(nhwc, input);
    om_tensor_release(nhwc);
    return om_blame(status, path);
}

static om_status check_request(const om_model *model, const void *image, int32_t count,
                               const om_prediction *top) {
    if (!model || !image || !top) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the model, the image or the predictions are NULL");
    }
    OM_TRY(om_model_check_classifier(model));
    if (count < 1 || count > model->info.classes) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "cannot give the top %d of %d classes", count,
                       model->info.classes);
    }
    return OM_OK;
}

/* Releases input. */
static om_status predict(om_model *model, om_tensor *input, int32_t count, om_prediction *top) {
    om_tensor *logits = NULL;
    om_status status = om_function_run(model->function, &input, &logits);
    om_tensor_release(input);
    if (status == OM_OK) {
        status = om_rank_logits(logits->data, model->info.classes, count, top);
    }
    om_tensor_release(logits);
    for (int32_t i = 0; status == OM_OK && i < count; i++) {
        top[i].label = om_model_label(model, top[i].index);
    }
    return status;
}

om_status om_classify_file(om_model *model, const char *path, int32_t count, om_prediction *top) {
    OM_TRY(check_request(model, path, count, top));
    om_tensor *input = NULL;
    OM_TRY(om_blame(file_to_input(model, path, &input), path));
    return om_blame(predict(model, input, count, top), path);
}

om_status om_classify_bytes(om_model *model, const void *bytes, size_t length, int32_t count,
                            om_prediction *top) {
    OM_TRY(check_request(model, bytes, count, top));
    om_image image;
    OM_TRY(om_image_decode(bytes, length, model->info.channels, model->apply_exif, &image));
    om_tensor *input = NULL;
    OM_TRY(image_to_input(model, &image, &input));
    return predict(model, input, count, top);
}
