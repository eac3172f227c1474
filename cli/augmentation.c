#include "augmentation.h"

om_augmentation augmentation = {.size = sizeof augmentation};

static int read_float(const flag *self, const char *text, flag_reader *read) {
    given_number number = {0};
    int status = read(&(flag){.name = self->name, .target = &number, .most = self->most}, text);
    *(float *)self->target = (float)number.value;
    return status;
}

static int read_amount(const flag *self, const char *text) {
    return read_float(self, text, read_number);
}

/* The library would take 0 for the default. */
static int read_area(const flag *self, const char *text) {
    return read_float(self, text, read_positive);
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
    {"min-crop", "X",
     "The least share of an image in a random crop (default 0.08; fine-tuning 0.35)",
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
