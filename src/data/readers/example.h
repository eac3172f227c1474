/* The image and the label among a tf.Example's features. Messages give only the cause. */
#ifndef OM_DATA_READERS_EXAMPLE_H
#define OM_DATA_READERS_EXAMPLE_H

#include "data/readers/reader.h"

/* ImageNet's keys, which packing writes too. */
#define OM_IMAGE_KEY "image/encoded"
#define OM_LABEL_KEY "image/class/label"
#define OM_CLASS_NAME_KEY "image/class/text"
#define OM_WORDNET_KEY "image/class/synset"
#define OM_HEIGHT_KEY "image/height"
#define OM_WIDTH_KEY "image/width"

/* Fills the features and the labels, from contents->record. */
om_status om_example_read(const om_source *source, om_contents *contents);

/* The label if it is a text; otherwise empty. */
om_byte_string om_example_named_label(const om_source *source, const om_contents *contents);

/* Fails if it lacks a key that the user gave. */
om_status om_example_check_keys(const om_source *source, const om_contents *contents);

om_status om_example_find_image(const om_source *source, const om_contents *contents,
                                om_sample *sample);
void om_example_explain_no_label(const om_source *source, const om_contents *contents);

#endif
