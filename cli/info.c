/* ommat info */
#include "command.h"
#include "model.h"
#include "output.h"

#include <inttypes.h>

static void print_field(const char *name, const char *value) {
    printf("%-15s", name);
    print_text(value, 0);
    putchar('\n');
}

/* For each device, the names of those that it has. */
static json_t *list_precisions(void) {
    json_t *devices = allocated(json_object());
    for (int i = 0; om_device_name(i); i++) {
        json_t *names = allocated(json_array());
        for (om_precision precision = OM_PRECISION_F32; om_precision_name(precision); precision++) {
            if (om_device_has_precision(om_device_name(i), precision)) {
                json_array_append_new(names, json_text(om_precision_name(precision)));
            }
        }
        json_object_set_new(devices, om_device_name(i), names);
    }
    return devices;
}

static void print_precisions(void) {
    json_t *devices = list_precisions();
    for (int i = 0; om_device_name(i); i++) {
        const json_t *names = json_object_get(devices, om_device_name(i));
        printf("%-15s%s:", i ? "" : "precisions", om_device_name(i));
        for (size_t j = 0; j < json_array_size(names); j++) {
            printf("%s %s", j ? "," : "", json_string_value(json_array_get(names, j)));
        }
        putchar('\n');
    }
    json_decref(devices);
}

static json_t *list_gpus(void) {
    json_t *gpus = allocated(json_array());
    for (int i = 0; om_gpu_describe(i); i++) {
        const om_gpu_info *gpu = om_gpu_describe(i);
        json_array_append_new(
            gpus,
            json_pack("{ss so so sI sI si sb sb sb sb}", "device", gpu->device, "name",
                      json_text(gpu->name), "driver", json_text(gpu->driver), "memory_bytes",
                      (json_int_t)gpu->memory_bytes, "tensor_bytes", (json_int_t)gpu->tensor_bytes,
                      "subgroup_size", gpu->subgroup_size, "software", gpu->software, "timestamps",
                      gpu->timestamps, "dot_product", gpu->dot_product, "matrices", gpu->matrices));
    }
    return gpus;
}

static void print_gpus(void) {
    for (int i = 0; om_gpu_describe(i); i++) {
        const om_gpu_info *gpu = om_gpu_describe(i);
        print_field(gpu->device, gpu->name);
        print_field("", gpu->driver);
        printf("%-15s%s%" PRId64 " MiB, up to %" PRId64 " in a tensor; subgroups of %d%s%s%s\n", "",
               gpu->software ? "software; " : "", gpu->memory_bytes >> 20, gpu->tensor_bytes >> 20,
               gpu->subgroup_size,
               gpu->dot_product ? "; int8 dot product" : "; no int8 dot product",
               gpu->matrices ? "; cooperative matrices" : "; no cooperative matrices",
               gpu->timestamps ? "" : "; no timestamps");
    }
    om_context *ctx = NULL;
    if (!om_gpu_describe(0) && om_context_create(OM_DEVICE(.device = "vulkan"), &ctx) != OM_OK) {
        print_field("vulkan", om_last_error());
    }
    om_context_destroy(ctx);
}

static int describe_machine(bool json) {
    const char *isa = NULL;
    const char *int8_isa = NULL;
    int status = exit_status(om_cpu_isa(&isa));
    if (status == STATUS_OK) {
        status = exit_status(om_cpu_int8_isa(&int8_isa));
    }
    if (status != STATUS_OK) {
        return status;
    }
    if (json) {
        json_t *devices = json_array();
        for (int i = 0; om_device_name(i); i++) {
            json_array_append_new(devices, json_text(om_device_name(i)));
        }
        print_json(json_pack("{ss ss ss so so so si}", "version", om_version(), "isa", isa,
                             "int8_isa", int8_isa, "devices", devices, "precisions",
                             list_precisions(), "gpus", list_gpus(), "threads",
                             om_default_threads()));
    } else {
        print_field("version", om_version());
        print_field("isa", isa);
        print_field("int8 isa", int8_isa);
        print_field("devices", device_list());
        print_precisions();
        printf("%-15s%d\n", "threads", om_default_threads());
        print_gpus();
    }
    return STATUS_OK;
}

typedef const om_port_info *port_fn(const om_model *model, int32_t index);

static json_t *list_ports(const om_model *model, port_fn *port_at) {
    json_t *list = allocated(json_array());
    for (int32_t i = 0; port_at(model, i); i++) {
        const om_port_info *port = port_at(model, i);
        json_array_append_new(
            list, allocated(json_pack("{so ss so}", "name", json_text(port->name), "type",
                                      port->type, "shape", json_shape(port->rank, port->dims))));
    }
    return list;
}

static void print_ports(const om_model *model, const char *title, port_fn *port_at) {
    for (int32_t i = 0; port_at(model, i); i++) {
        const om_port_info *port = port_at(model, i);
        printf("%-15s", title);
        print_text(port->name, 0);
        printf(", %s %s\n", port->type, shape_in_words(port->rank, port->dims).text);
    }
}

static void report_json(const om_model *model) {
    const om_model_info *info = om_model_describe(model);
    print_json(json_pack(
        "{so ss so so sI so sI so}", "architecture", json_text(info->architecture), "precision",
        om_precision_name(info->precision), "inputs", list_ports(model, om_model_input), "outputs",
        list_ports(model, om_model_output), "parameters", (json_int_t)info->parameters,
        "weights_file", json_text(info->weights_file), "weights_bytes",
        (json_int_t)info->weights_bytes, "preprocessing", json_text(info->preprocessing)));
}

static void report_text(const om_model *model) {
    const om_model_info *info = om_model_describe(model);
    print_field("architecture", info->architecture);
    print_field("precision", om_precision_name(info->precision));
    print_ports(model, "input", om_model_input);
    print_ports(model, "output", om_model_output);
    printf("%-15s%" PRId64 "\n", "parameters", info->parameters);
    print_field("weights", info->weights_file);
    printf("%-15s%.1f MB\n", "size", (double)info->weights_bytes / 1e6);
    if (info->preprocessing) {
        print_field("preprocessing", info->preprocessing);
    }
}

static int run(const invocation *call) {
    if (call->operand_count == 0) {
        return describe_machine(call->json);
    }
    om_model *model = NULL;
    int status = open_model(call->operands[0], NULL, &model);
    if (status == STATUS_OK && call->json) {
        report_json(model);
    } else if (status == STATUS_OK) {
        report_text(model);
    }
    om_model_destroy(model);
    return status;
}

const command info_command = {
    .name = "info",
    .summary = "Describes this machine, or a model.",
    .operands = "[MODEL]",
    .fewest_operands = 0,
    .most_operands = 1,
    .example = "ommat info microsoft/resnet-50",
    .flags = {size_flags, preprocessing_flags},
    .run = run,
};
