#include "layer_table.h"

#include "output.h"

#include <string.h>

void layer_table_add(json_t *rows, const om_quantized_layer *layer) {
    json_t *scale = json_figure(layer->scale);
    json_t *zero_point = json_is_real(scale) ? json_integer(layer->zero_point) : json_null();
    json_array_append_new(
        rows, allocated(json_pack(
                  "{so so ss so so so so so so}", "name", json_text(layer->name), "op",
                  json_text(layer->op), "precision", layer->reason ? "f32" : "int8", "reason",
                  json_text(layer->reason), "weight_snr", json_figure(layer->weight_snr),
                  "output_snr", json_figure(layer->output_snr), "total_snr",
                  json_figure(layer->total_snr), "scale", scale, "zero_point", zero_point)));
}

static const char *text_of(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static int width_of(const json_t *rows, const char *key) {
    size_t width = strlen(key);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t length = strlen(text_of(json_array_get(rows, i), key));
        width = length > width ? length : width;
    }
    return (int)width + 2;
}

static void print_figure(const json_t *row, const char *key) {
    const json_t *figure = json_object_get(row, key);
    if (json_is_real(figure)) {
        printf("%9.1f", json_real_value(figure));
    } else {
        printf("%9s", "-");
    }
}

void layer_table_print(const json_t *rows) {
    int name_width = width_of(rows, "name");
    int op_width = width_of(rows, "op");
    printf("%-*s%-*s%-4s%9s%9s%9s\n", name_width, "layer", op_width, "op", "type", "weights",
           "output", "total");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        print_text(text_of(row, "name"), name_width);
        printf("%-*s%-4s", op_width, text_of(row, "op"), text_of(row, "precision"));
        print_figure(row, "weight_snr");
        print_figure(row, "output_snr");
        print_figure(row, "total_snr");
        putchar('\n');
    }
    puts("Signal-to-noise ratios in dB: of rounding the layer's weights, of rounding its output,\n"
         "and of its output against the float model's.");
}
