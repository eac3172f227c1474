/* Putting steps off changes no pixel. */
#include "data/lazy_image.h"
#include "core/arithmetic.h"
#include "data/orientation.h"
#include "data/pipeline/draws.h"
#include "data/samples.h"
#include "support/test.h"

#include <stdlib.h>

static om_draws draws = {.key = 3};

/* From 1 to most. */
static int32_t draw(int64_t most) {
    return 1 + (int32_t)om_draw_below(&draws, most);
}

static om_rect draw_part(int64_t height, int64_t width) {
    om_rect part = {.height = draw(height)};
    part.width = draw(width);
    part.top = draw(height - part.height + 1) - 1;
    part.left = draw(width - part.width + 1) - 1;
    return part;
}

static sample noisy_jpeg(int trial) {
    static const int subsamplings[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {3, 2}, {1, 4}};
    const int *by = subsamplings[(size_t)trial % OM_COUNT(subsamplings)];
    int32_t height = draw(90);
    om_image picture = sample_picture(height, draw(90));
    for (size_t i = 0; i < om_image_bytes(&picture); i++) {
        picture.pixels[i] ^= (uint8_t)draw(128);
    }
    sample file = sample_jpeg_subsampled(&picture, (sample_kind)(trial % WEBP_LOSSY), by[0], by[1]);
    om_image_free(&picture);
    return file;
}

static void assert_same_pixels(om_pixels a, om_pixels b) {
    assert_int_equal(a.height, b.height);
    assert_int_equal(om_pixels_row_bytes(&a), om_pixels_row_bytes(&b));
    for (int32_t y = 0; y < a.height; y++) {
        assert_memory_equal(om_pixel_at(&a, y, 0), om_pixel_at(&b, y, 0), om_pixels_row_bytes(&a));
    }
}

static void a_part_of_a_jpeg_file_equals_that_part_of_the_whole(void **state) {
    om_scratch *scratch = *state;
    for (int trial = 0; trial < 280; trial++) {
        sample encoded = noisy_jpeg(trial);
        int32_t channels = trial % 5 ? 3 : 1;
        om_jpeg_file file;
        om_image upright;
        assert_ok(om_jpeg_open(encoded.bytes, encoded.length, true, &file));
        assert_ok(om_image_decode(encoded.bytes, encoded.length, channels, true, &upright));
        file.orientation = draw(8);
        assert_ok(om_turn_upright(&upright, file.orientation));
        for (int32_t shrink = 1; shrink <= OM_MAX_JPEG_SHRINK; shrink *= 2) {
            om_pixels whole = om_pixels_of(&upright);
            om_rect all = {0, 0, om_ceil_div(whole.height, shrink),
                           om_ceil_div(whole.width, shrink)};
            if (shrink > 1) {
                assert_ok(om_jpeg_decode_part(&file, shrink, all, channels, scratch, &whole));
            }
            for (int i = 0; i < 4; i++) {
                om_rect part = draw_part(all.height, all.width);
                om_pixels decoded;
                file.known_sound = i % 2;
                assert_ok(om_jpeg_decode_part(&file, shrink, part, channels, scratch, &decoded));
                assert_same_pixels(decoded, om_pixels_part(&whole, part));
            }
        }
        om_scratch_reset(scratch);
        om_image_free(&upright);
        free(encoded.bytes);
    }
}

static void take_a_step(om_lazy_image *images, om_scratch *scratch) {
    int32_t step = draw(4);
    om_rect part = draw_part(images->window.height, images->window.width);
    om_filter filter = (om_filter)(draw(OM_FILTER_HAMMING + 1) - 1);
    int32_t height = draw(70);
    int32_t width = draw(70);
    for (int i = 0; i < 2; i++) {
        images[i].flip_rows ^= step == 1;
        images[i].flip_columns ^= step == 2;
        if (step == 3) {
            om_lazy_crop(&images[i], part);
        } else if (step == 4) {
            assert_ok(om_lazy_resize(&images[i], filter, height, width, scratch));
        }
    }
}

/* The steps are taken one by one with the plainest instructions, and together with the best. */
static void fused_steps_equal_separate_ones(void **state) {
    om_scratch *scratch = *state;
    om_isa best = scratch->isa;
    for (int trial = 0; trial < 400; trial++) {
        sample encoded = noisy_jpeg(trial);
        om_lazy_image images[2];
        assert_ok(om_lazy_decode(encoded.bytes, encoded.length, trial % 5 ? 3 : 1, true, scratch,
                                 images));
        images[1] = images[0];
        scratch->isa = OM_ISA_GENERIC;
        assert_ok(om_lazy_settle(&images[0], scratch));
        for (int steps = draw(6); steps > 0; steps--) {
            take_a_step(images, scratch);
            assert_ok(om_lazy_settle(&images[0], scratch));
        }
        scratch->isa = best;
        assert_ok(om_lazy_settle(&images[1], scratch));
        assert_same_pixels(images[0].pixels, images[1].pixels);
        om_scratch_reset(scratch);
        free(encoded.bytes);
    }
}

static void damage_below_a_part_shows_unless_the_file_is_known_to_be_sound(void **state) {
    om_image picture = sample_picture(128, 64);
    for (sample_kind kind = JPEG_BASELINE; kind <= JPEG_RESTARTS; kind++) {
        sample encoded = sample_encode(&picture, kind);
        om_jpeg_file file;
        om_pixels pixels;
        om_rect corner = {0, 0, 8, 8};
        assert_ok(om_jpeg_open(encoded.bytes, encoded.length - 50, true, &file));
        assert_fails(om_jpeg_decode_part(&file, 1, corner, 3, *state, &pixels), OM_ERROR_FORMAT,
                     "truncated");
        file.known_sound = true;
        assert_ok(om_jpeg_decode_part(&file, 1, corner, 3, *state, &pixels));
        free(encoded.bytes);
    }
    om_image_free(&picture);
}

/* Or else whether a sample is bad would depend on its crop, and so on when a run was resumed. */
static void a_part_fails_just_when_the_whole_does(void **state) {
    int failures = 0;
    for (int trial = 0; trial < 400; trial++) {
        sample encoded = noisy_jpeg(trial);
        encoded.bytes[encoded.length - (size_t)draw((int64_t)encoded.length - 200)] ^=
            (uint8_t)draw(255);
        om_jpeg_file file;
        om_image whole;
        om_status expected = om_image_decode(encoded.bytes, encoded.length, 3, true, &whole);
        om_status status = om_jpeg_open(encoded.bytes, encoded.length, true, &file);
        if (status == OM_OK) {
            int32_t shrink = 1 << (draw(4) - 1);
            om_rect part =
                draw_part(om_ceil_div(file.height, shrink), om_ceil_div(file.width, shrink));
            om_pixels pixels;
            status = om_jpeg_decode_part(&file, shrink, part, 3, *state, &pixels);
        }
        assert_int_equal(status, expected);
        failures += status != OM_OK;
        om_scratch_reset(*state);
        om_image_free(&whole);
        free(encoded.bytes);
    }
    assert_in_range(failures, 50, 350);
}

static int open_scratch(void **state) {
    static om_scratch scratch;
    *state = &scratch;
    return om_scratch_open(&scratch) != OM_OK;
}

static int close_scratch(void **state) {
    om_scratch_close(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_of_a_jpeg_file_equals_that_part_of_the_whole),
        cmocka_unit_test(fused_steps_equal_separate_ones),
        cmocka_unit_test(damage_below_a_part_shows_unless_the_file_is_known_to_be_sound),
        cmocka_unit_test(a_part_fails_just_when_the_whole_does),
    };
    return cmocka_run_group_tests(tests, open_scratch, close_scratch);
}
