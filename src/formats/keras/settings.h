/* A layer's settings. One that is wrong fails the call, and gives a harmless value. */
#ifndef OM_FORMATS_KERAS_SETTINGS_H
#define OM_FORMATS_KERAS_SETTINGS_H

#include "formats/keras/layer.h"

/* NULL if it is absent or null. A tuple is a list, however Keras wrapped it. */
const json_t *om_keras_get(const json_t *object, const char *key);
const json_t *om_keras_unwrap(const json_t *value);

bool om_keras_is_on(const json_t *object, const char *key, bool fallback);
const char *om_keras_text(const json_t *object, const char *key, const char *fallback);
bool om_keras_text_is(const json_t *object, const char *key, const char *text);

/* Fails with: "key" is VALUE, but `reason`. */
void om_keras_refuse(om_keras_call *call, om_status status, const char *key, const char *reason);

bool om_keras_flag(const om_keras_call *call, const char *key, bool fallback);
float om_keras_number(om_keras_call *call, const char *key, float fallback);

/* The index of the setting among words. An absent one is the first. */
int om_keras_choice(om_keras_call *call, const char *key, const char *const *words);
bool om_keras_channels_last(om_keras_call *call);

/* A number or a list, each from least up. Rank 0 if it is absent. */
om_shape om_keras_integers(om_keras_call *call, const char *key, int64_t least);
/* count positive numbers, or one for all. With a fallback of 0 the setting must be there. */
om_shape om_keras_counts(om_keras_call *call, const char *key, int count, int64_t fallback);
int64_t om_keras_count(om_keras_call *call, const char *key, int64_t fallback);

/* Axes of x, which may count from the end: a bit for each; or the only one. Absent is the last. */
unsigned om_keras_axes(om_keras_call *call, const char *key, om_keras_value x);
int om_keras_one_axis(om_keras_call *call, const char *key, om_keras_value x);

#endif
