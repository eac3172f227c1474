/* The table of a quantized model's layers, kept as a JSON list. */
#ifndef OM_CLI_LAYER_TABLE_H
#define OM_CLI_LAYER_TABLE_H

#include <ommat/quantize.h>

#include <jansson.h>

void layer_table_add(json_t *rows, const om_quantized_layer *layer);
void layer_table_print(const json_t *rows);

#endif
