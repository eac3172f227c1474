/* Caffe's Datum: an image file, or planes of blue, green and red. Messages give only the cause. */
#ifndef OM_DATA_READERS_DATUM_H
#define OM_DATA_READERS_DATUM_H

#include "data/readers/reader.h"

/* Fills the message and the label, from contents->record. */
om_status om_datum_read(om_contents *contents);

/* The largest of its float_data, or 0. */
float om_datum_largest_float(const om_contents *contents);

/* white is the float that stands for 255. */
om_status om_datum_find_image(const om_contents *contents, float white, om_sample *sample);

#endif
