/* The classes of the ImageNet Large Scale Visual Recognition Challenge 2012, in order of id. */
#ifndef OM_FORMATS_IMAGENET_H
#define OM_FORMATS_IMAGENET_H

enum { OM_IMAGENET_CLASSES = 1000 };

typedef struct om_imagenet_class {
    char wordnet_id[sizeof "n01440764"];
    const char *names; /* Synonyms, with commas between. Some names occur twice. */
} om_imagenet_class;

extern const om_imagenet_class om_imagenet_classes[OM_IMAGENET_CLASSES];

#endif
