/* The classes of the ImageNet Large Scale Visual Recognition Challenge 2012, in order of id. */
#ifndef OM_FORMATS_IMAGENET_H
#define OM_FORMATS_IMAGENET_H

#include <stdbool.h>

enum { OM_IMAGENET_CLASSES = 1000 };

typedef struct om_imagenet_class {
    const char *wordnet_id;
    const char *names; /* Synonyms, with commas between. Some names occur twice. */
} om_imagenet_class;

/* Moves on to the next class, or from a zeroed one to the first. Returns false after the last. */
bool om_imagenet_next(om_imagenet_class *class);

#endif
