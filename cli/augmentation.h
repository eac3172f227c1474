/* The flags that say how training images are changed. */
#ifndef OM_CLI_AUGMENTATION_H
#define OM_CLI_AUGMENTATION_H

#include "flags.h"

#include <ommat/feed.h>

/* --min-crop, --mirror, --rotate, --color-jitter, --erase, --mixup, --cutmix */
extern const flag augmentation_flags[];

extern om_augmentation augmentation;

#endif
