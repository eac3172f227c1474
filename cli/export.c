/* ommat export */
#include "command.h"
#include "model.h"
#include "output.h"

static const char *out;

static const flag flags[] = {
    {"out", "FILE", "The ONNX file to write", .read = read_text, .target = &out},
    {0},
};

static int run(const invocation *call) {
    if (!out) {
        return FAIL(STATUS_USAGE, "--out is missing (see ommat export --help)");
    }
    om_model *model = NULL;
    int status = open_model(call->operands[0], NULL, &model);
    if (status == STATUS_OK) {
        status = exit_status(om_model_export(model, out));
    }
    if (status == STATUS_OK && call->json) {
        print_json(json_pack("{so}", "file", json_text(out)));
    } else if (status == STATUS_OK) {
        fputs("saved ", stdout);
        print_text(out, 0);
        putchar('\n');
    }
    om_model_destroy(model);
    return status;
}

const command export_command = {
    .name = "export",
    .summary = "Writes a model as ONNX, with its preprocessing and labels.",
    .operands = "MODEL --out FILE.onnx",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat export microsoft/resnet-50 --out resnet-50.onnx",
    .flags = {flags, size_flags, preprocessing_flags},
    .run = run,
};
