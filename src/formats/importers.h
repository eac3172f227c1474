/* The formats that hold a graph, and which of them a file has. */
#ifndef OM_FORMATS_IMPORTERS_H
#define OM_FORMATS_IMPORTERS_H

#include "core/mapping.h"

struct om_onnx_document;

typedef struct om_importer {
    const char *name; /* The architecture of a model whose file names none. */
    /* A file is known by its contents, or if those are damaged by one of these suffixes. */
    bool (*recognizes)(const om_mapping *file);
    const char *const *suffixes;
    /* Fills an empty document, which the caller frees, even on failure. Its messages give the
     * cause, but not the path. NULL where OMMAT_ONNX is off. */
    om_status (*read)(const char *path, struct om_onnx_document *document);
} om_importer;

/* Both give NULL if there is none. */
const om_importer *om_importer_of(const om_mapping *file, const char *path);
const om_importer *om_importer_by_suffix(const char *path);

#endif
