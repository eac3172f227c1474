#include "augmentation.h"

#include "output.h"

#include <stdlib.h>

om_augmentation augmentation = {.size = sizeof augmentation};

static int read_amount(const flag *self, const char *text) {
    char *end = NULL;
    float amount = strtof(text, &end);
    if (end == text || *end || !(amount >= 0 && amount <= (float)self->most)) {
        return FAIL(STATUS_USAGE, "--%s takes a number from 0 to %d, not '%s'", self->name,
                    self->most, text);
    }
    *(float *)self->target = amount;
    return STATUS_OK;
}

/* The library would take 0 for the default. */
static int read_area(const flag *self, const char *text) {
    int status = read_amount(self, text);
    return status == STATUS_OK && *(float *)self->target == 0
               ? FAIL(STATUS_USAGE, "--%s must be above 0", self->name)
               : status;
}

static const char *mirror_name(int index) {
    return (const char *[]){"off", "auto", "on", NULL}[index];
}

static int read_mirror(const flag *self, const char *text) {
    int status = read_choice(self, text);
    augmentation.mirror--;
    return status;
}

const flag augmentation_flags[] = {
    {"min-crop", "X", "The least share of an image in a random crop (default 0.08)",
     .read = read_area, .target = &augmentation.min_crop_area, .most = 1},
    {"mirror", "WHEN", "on, off, or auto: on but for small grey inputs", .read = read_mirror,
     .target = &augmentation.mirror, .choices = mirror_name},
    {"rotate", "DEGREES", "Turn images by up to so much, either way", .read = read_amount,
     .target = &augmentation.rotation, .most = 180},
    {"color-jitter", "X", "Change brightness, contrast and saturation by up to this share",
     .read = read_amount, .target = &augmentation.color_jitter, .most = 1},
    {"erase", "P", "Erase a random rectangle with this probability", .read = read_amount,
     .target = &augmentation.erase, .most = 1},
    {"mixup", "ALPHA", "Blend pairs of images and their labels; try 0.2", .read = read_amount,
     .target = &augmentation.mixup, .most = 100},
    {"cutmix", "ALPHA", "Swap rectangles between pairs of images; try 1", .read = read_amount,
     .target = &augmentation.cutmix, .most = 100},
    {0},
};
