/* A classifier to a model folder. */
#ifndef OM_FORMATS_CLASSIFIER_WRITER_H
#define OM_FORMATS_CLASSIFIER_WRITER_H

#include "formats/classifier.h"

/* Writes timm's files if timm can build the network, and otherwise transformers'. The folder is
 * made if need be. */
om_status om_classifier_save(const om_classifier *classifier, const char *folder);

#endif
