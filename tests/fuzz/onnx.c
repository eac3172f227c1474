/* An input is an ONNX file. It has no folder, so external data is refused. */
#include "fuzz/harness.h"
#include "fuzz/network.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    om_onnx_document document = {0};
    if (succeeds(om_onnx_parse(data, size, NULL, &document))) {
        try_network(&document);
    }
    om_onnx_document_free(&document);
    return 0;
}
