#ifndef OM_TESTS_FUZZ_NETWORK_H
#define OM_TESTS_FUZZ_NETWORK_H

#include "formats/onnx/document.h"

/* Takes over the document, and runs it if it opens and its inputs are small. */
void try_network(om_onnx_document *document);

#endif
