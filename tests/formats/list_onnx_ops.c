/* Prints the importer's ops, from which tests/oracle/onnx_table.py makes the manual's table. */
#include "formats/onnx/network.h"

#include <stdio.h>

int main(void) {
    om_onnx_op_info op;
    for (int i = 0; (op = om_onnx_op_describe(i)).name; i++) {
        printf("%s %d %d\n", op.name, op.on_host, op.differentiable);
    }
    return 0;
}
