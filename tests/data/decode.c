/* The codecs on sound, damaged and foreign bytes. */
#include "core/arithmetic.h"
#include "core/random.h"
#include "data/samples.h"
#include "support/test.h"

#include <stdlib.h>

enum { HEIGHT = 21, WIDTH = 35, PICTURE_BYTES = HEIGHT * WIDTH * 3 };
enum { START_OF_FRAME = 0xc0, START_OF_SCAN = 0xda, END_OF_IMAGE = 0xd9, FIRST_RESTART = 0xd0 };

static om_image picture;

static int make_picture(void **state) {
    (void)state;
    picture = sample_picture(HEIGHT, WIDTH);
    return 0;
}

static int free_picture(void **state) {
    (void)state;
    om_image_free(&picture);
    return 0;
}

/* Works on a copy of the exact length, so that the sanitizer sees any read past it. */
static om_status decode(const void *bytes, size_t length, om_image *image) {
    sample copy = {0};
    if (length) {
        sample_insert(&copy, 0, bytes, length);
    }
    om_status status = om_image_decode(copy.bytes, length, 3, true, image);
    free(copy.bytes);
    assert_true((status == OM_OK) == (image->pixels != NULL));
    return status;
}

static void assert_refused(sample file, om_status status, const char *words) {
    om_image image;
    assert_fails(decode(file.bytes, file.length, &image), status, words);
    free(file.bytes);
}

static void assert_same_as_sound(sample file, sample_kind kind) {
    sample sound = sample_encode(&picture, kind);
    om_image expected;
    om_image image;
    assert_ok(decode(sound.bytes, sound.length, &expected));
    assert_ok(decode(file.bytes, file.length, &image));
    assert_int_equal(image.width, WIDTH);
    assert_memory_equal(image.pixels, expected.pixels, PICTURE_BYTES);
    om_image_free(&expected);
    om_image_free(&image);
    free(sound.bytes);
    free(file.bytes);
}

static size_t last_marker(sample file, uint8_t code) {
    size_t at = file.length - 2;
    while (at > 0 && (file.bytes[at] != 0xff || file.bytes[at + 1] != code)) {
        at--;
    }
    assert_int_not_equal(at, 0);
    return at;
}

/* A JPEG file whose EXIF data holds an orientation alone. */
static sample oriented_jpeg(uint8_t orientation) {
    uint8_t segment[] = "\xff\xe1\0\x22"
                        "Exif\0\0MM\0*\0\0\0\x08\0\x01"
                        "\x01\x12\0\x03\0\0\0\x01\0?\0\0"
                        "\0\0\0";
    segment[29] = orientation;
    sample file = sample_encode(&picture, JPEG_BASELINE);
    sample_insert(&file, 2, segment, sizeof segment);
    return file;
}

static void every_kind_gives_the_picture_back(void **state) {
    (void)state;
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample file = sample_encode(&picture, kind);
        om_image image;
        assert_ok(decode(file.bytes, file.length, &image));
        assert_int_equal(image.height, HEIGHT);
        assert_int_equal(image.width, WIDTH);
        for (size_t i = 0; i < PICTURE_BYTES; i++) {
            assert_in_range(abs(image.pixels[i] - picture.pixels[i]), 0,
                            kind < WEBP_LOSSLESS ? 24 : 0);
        }
        om_image_free(&image);
        free(file.bytes);
    }
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample file = sample_encode(&picture, kind);
        for (size_t length = 0; length < file.length; length++) {
            om_image image;
            assert_fails(decode(file.bytes, length, &image), OM_ERROR_FORMAT,
                         length < 18 ? "" : "truncated");
        }
        free(file.bytes);
    }
}

/* Only PNG has checksums; elsewhere a changed byte may make another valid picture. */
static void corrupt_repeatedly(sample file, uint64_t seed, bool has_checksums) {
    int refusals = 0;
    for (uint64_t trial = 0; trial < 1000; trial++) {
        uint64_t key = om_random_bits(seed, trial);
        sample copy = {0};
        sample_insert(&copy, 0, file.bytes, file.length);
        size_t reach = trial % 2 ? file.length : 64; /* Half of the trials aim at the header. */
        for (uint64_t i = 0; i <= trial % 3; i++) {
            uint64_t bits = om_random_bits(key, i);
            copy.bytes[(bits >> 8) % reach] = (uint8_t)bits;
        }
        om_image image;
        om_status status = decode(copy.bytes, copy.length, &image);
        if (status != OM_OK) {
            assert_true(status == OM_ERROR_FORMAT || status == OM_ERROR_LIMIT ||
                        status == OM_ERROR_UNSUPPORTED);
            refusals++;
        } else if (has_checksums) {
            assert_memory_equal(image.pixels, picture.pixels, PICTURE_BYTES);
        }
        om_image_free(&image);
        free(copy.bytes);
    }
    assert_true(refusals > 0);
    free(file.bytes);
}

static void corruption_is_survived(void **state) {
    (void)state;
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        corrupt_repeatedly(sample_encode(&picture, kind), kind,
                           kind == PNG_PLAIN || kind == PNG_INTERLACED);
    }
    corrupt_repeatedly(oriented_jpeg(6), SAMPLE_KINDS, false);
}

static void trailing_data_is_harmless(void **state) {
    (void)state;
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample file = sample_encode(&picture, kind);
        sample_insert(&file, file.length, "\xff\xd8 a camera's own notes\r\n", 25);
        assert_same_as_sound(file, kind);
    }
}

static void jpeg_quirks_are_harmless(void **state) {
    (void)state;
    sample file = sample_encode(&picture, JPEG_BASELINE);
    const uint8_t extraneous[32] = {0};
    sample_insert(&file, last_marker(file, END_OF_IMAGE), extraneous, sizeof extraneous);
    sample_insert(&file, last_marker(file, START_OF_FRAME), extraneous, sizeof extraneous);
    file.bytes[11] = 2;                                    /* JFIF's major version. */
    file.bytes[last_marker(file, START_OF_SCAN) + 12] = 0; /* The scan's last coefficient. */
    assert_same_as_sound(file, JPEG_BASELINE);
}

static void jpeg_with_pixels_missing_is_refused(void **state) {
    (void)state;
    sample file = sample_encode(&picture, JPEG_BASELINE);
    file.length -= 100;
    sample_insert(&file, file.length, "\xff\xd9", 2);
    assert_refused(file, OM_ERROR_FORMAT, "premature end");

    file = sample_encode(&picture, JPEG_SCAN_PER_COMPONENT);
    file.bytes[last_marker(file, START_OF_SCAN) + 1] = END_OF_IMAGE;
    assert_refused(file, OM_ERROR_FORMAT, "truncated JPEG");

    file = sample_encode(&picture, JPEG_RESTARTS);
    file.bytes[last_marker(file, FIRST_RESTART + 1) + 1] = FIRST_RESTART + 2;
    assert_refused(file, OM_ERROR_FORMAT, "damaged JPEG");
}

static void orientation_counts_only_if_valid_and_wanted(void **state) {
    (void)state;
    assert_same_as_sound(oriented_jpeg(0), JPEG_BASELINE);
    assert_same_as_sound(oriented_jpeg(9), JPEG_BASELINE);

    sample file = oriented_jpeg(6);
    om_image stored;
    om_image upright;
    assert_ok(om_image_decode(file.bytes, file.length, 1, false, &stored));
    assert_ok(om_image_decode(file.bytes, file.length, 1, true, &upright));
    assert_int_equal(stored.width, WIDTH);
    assert_int_equal(upright.width, HEIGHT);
    for (int y = 0; y < WIDTH; y++) {
        for (int x = 0; x < HEIGHT; x++) {
            assert_int_equal(upright.pixels[y * HEIGHT + x],
                             stored.pixels[(HEIGHT - 1 - x) * WIDTH + y]);
        }
    }
    om_image_free(&stored);
    om_image_free(&upright);
    free(file.bytes);
}

static void limits_hold(void **state) {
    (void)state;
    assert_ok(om_check_image_size(1, OM_MAX_IMAGE_SIDE));
    assert_fails(om_check_image_size(1, OM_MAX_IMAGE_SIDE + 1), OM_ERROR_LIMIT, "65536x1");
    assert_ok(om_check_image_size(10000, 20000));
    assert_fails(om_check_image_size(10001, 20000), OM_ERROR_LIMIT, "200 million");

    sample file = sample_encode(&picture, JPEG_BASELINE);
    memset(file.bytes + last_marker(file, START_OF_FRAME) + 5, 0xee, 4);
    assert_refused(file, OM_ERROR_LIMIT, "61166x61166");

    file = sample_encode(&picture, BMP_PLAIN);
    memcpy(file.bytes + 22, &(int32_t){INT32_MIN}, 4);
    assert_refused(file, OM_ERROR_LIMIT, "35x2147483648");

    file = sample_encode(&picture, WEBP_LOSSLESS);
    memset(file.bytes + 21, 0xff, 3);
    file.bytes[24] = 0x0f;
    assert_refused(file, OM_ERROR_LIMIT, "16384x16384");

    om_image image;
    file = sample_jpeg_with_scans(&picture, 100);
    assert_ok(decode(file.bytes, file.length, &image));
    om_image_free(&image);
    free(file.bytes);
    assert_refused(sample_jpeg_with_scans(&picture, 101), OM_ERROR_LIMIT, "100 scans");
}

static void unsupported_kinds_are_named(void **state) {
    (void)state;
    sample file = sample_encode(&picture, BMP_PLAIN);
    file.bytes[30] = 1; /* Run lengths. */
    assert_refused(file, OM_ERROR_UNSUPPORTED, "compressed BMP");

    file = sample_encode(&picture, JPEG_BASELINE);
    file.bytes[last_marker(file, START_OF_FRAME) + 4] = 12; /* Bits a sample. */
    assert_refused(file, OM_ERROR_UNSUPPORTED, "precision 12");
}

static void foreign_files_are_named(void **state) {
    (void)state;
    static const struct {
        char bytes[40];
        const char *words;
    } files[] = {
        {"GIF89a", "GIF"},
        {"MM\0*", "TIFF"},
        {"\0\0\0\x18"
         "ftypheic",
         "HEIC"},
        {"\0\0\0\x1c"
         "ftypavif",
         "AVIF"},
        {"<!DOCTYPE html><title>404</title>", "web page"},
        {"RIFF\1\1\1\1WAVE", "not a JPEG, PNG, WebP or BMP image"},
        {"BMW, Audi and other makes of car", "not a JPEG, PNG, WebP or BMP image"},
    };
    om_image image;
    for (size_t i = 0; i < OM_COUNT(files); i++) {
        assert_fails(decode(files[i].bytes, sizeof files[i].bytes, &image), OM_ERROR_FORMAT,
                     files[i].words);
    }
    assert_fails(decode(NULL, 0, &image), OM_ERROR_FORMAT, "empty");
    assert_fails(om_image_decode(NULL, 0, 4, true, &image), OM_ERROR_ARGUMENT, "channels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_gives_the_picture_back),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(corruption_is_survived),
        cmocka_unit_test(trailing_data_is_harmless),
        cmocka_unit_test(jpeg_quirks_are_harmless),
        cmocka_unit_test(jpeg_with_pixels_missing_is_refused),
        cmocka_unit_test(orientation_counts_only_if_valid_and_wanted),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(unsupported_kinds_are_named),
        cmocka_unit_test(foreign_files_are_named),
    };
    return cmocka_run_group_tests(tests, make_picture, free_picture);
}
