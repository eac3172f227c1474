/* Properties of resizing and cropping. tests/oracle/test_images.py compares them with Pillow's. */
#include "data/preprocess.h"
#include "core/arithmetic.h"
#include "core/random.h"
#include "data/resize.h"
#include "support/test.h"

enum { FILTERS = OM_FILTER_HAMMING + 1, MODES = OM_RESIZE_BORDER + 1 };

/* From 1 to most. */
static int32_t draw(uint64_t *counter, int64_t most) {
    return 1 + (int32_t)(om_random_bits(7, (*counter)++) % (uint64_t)most);
}

static om_image flat_image(int32_t height, int32_t width, int32_t channels, uint8_t level) {
    om_image image;
    assert_int_equal(om_image_create(height, width, channels, &image), OM_OK);
    memset(image.pixels, level, om_image_bytes(&image));
    return image;
}

static om_resize_window draw_window(uint64_t *counter) {
    int32_t size = draw(counter, 100);
    int32_t count = draw(counter, size);
    return (om_resize_window){size, draw(counter, size - count + 1) - 1, count};
}

static om_resize_window whole(int64_t size) {
    return (om_resize_window){size, 0, (int32_t)size};
}

static om_preprocessing plain_recipe(int32_t height, int32_t width, om_resize_mode mode) {
    return (om_preprocessing){
        .channels = 1,
        .height = height,
        .width = width,
        .resize_height = height,
        .resize_width = width,
        .resize_mode = mode,
        .filter = OM_FILTER_BICUBIC,
        .rescale = 1,
        .std = {1},
    };
}

/* Small parts take the scalar paths and whole images the vector ones, so this compares them too. */
static void a_part_equals_that_part_of_the_whole(void **state) {
    (void)state;
    uint64_t counter = 0;
    for (int trial = 0; trial < 600; trial++) {
        int32_t height = draw(&counter, 100);
        om_image image = flat_image(height, draw(&counter, 100), trial % 5 ? 3 : 1, 0);
        for (size_t i = 0; i < om_image_bytes(&image); i++) {
            image.pixels[i] = (uint8_t)draw(&counter, 256);
        }
        om_filter filter = (om_filter)(trial % FILTERS);
        om_resize_window rows = draw_window(&counter);
        om_resize_window columns = draw_window(&counter);
        om_image all;
        om_image part;
        assert_ok(om_resize_image(&image, filter, whole(rows.size), whole(columns.size), &all));
        assert_ok(om_resize_image(&image, filter, rows, columns, &part));
        for (int64_t y = 0; y < rows.count; y++) {
            int64_t start = (rows.first + y) * columns.size + columns.first;
            assert_memory_equal(part.pixels + y * columns.count * image.channels,
                                all.pixels + start * image.channels, om_image_row_bytes(&part));
        }
        om_image_free(&image);
        om_image_free(&all);
        om_image_free(&part);
    }
}

/* Resized whole, these would take gigabytes. */
static void extreme_shapes_stay_flat(void **state) {
    (void)state;
    enum { SIDE = 224, LEVEL = 90 };
    static const int32_t shapes[][2] = {{1, 60000}, {60000, 1}, {3, OM_MAX_IMAGE_SIDE}, {1, 1}};
    static float out[SIDE * SIDE];
    for (size_t i = 0; i < OM_COUNT(shapes); i++) {
        om_image image = flat_image(shapes[i][0], shapes[i][1], 1, LEVEL);
        for (om_resize_mode mode = 0; mode < (om_resize_mode)MODES; mode++) {
            om_preprocessing recipe = plain_recipe(SIDE, SIDE, mode);
            recipe.mean[0] = 10;
            assert_ok(om_preprocess(&image, &recipe, out));
            int covered = 0;
            for (size_t at = 0; at < OM_COUNT(out); at++) {
                covered += out[at] == LEVEL - 10;
            }
            bool is_line = mode == OM_RESIZE_BORDER && image.height != image.width;
            assert_int_equal(covered, is_line ? SIDE : SIDE * SIDE);
        }
        om_image_free(&image);
    }
}

static void crops_round_as_asked(void **state) {
    (void)state;
    static const struct {
        om_crop_rounding rounding;
        int32_t width;
        float expected[4];
    } cases[] = {
        {OM_CROP_FLOOR, 7, {2, 3, 4, 5}},        {OM_CROP_HALF_TO_EVEN, 7, {3, 4, 5, 6}},
        {OM_CROP_HALF_TO_EVEN, 5, {1, 2, 3, 4}}, {OM_CROP_FLOOR, 1, {0, 0, 1, 0}},
        {OM_CROP_HALF_TO_EVEN, 1, {0, 1, 0, 0}},
    };
    uint8_t ramp[] = {1, 2, 3, 4, 5, 6, 7};
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_preprocessing recipe = plain_recipe(1, 4, OM_RESIZE_SHORT_SIDE);
        recipe.crop_rounding = cases[i].rounding;
        float out[4];
        assert_ok(om_preprocess(&(om_image){1, cases[i].width, 1, ramp}, &recipe, out));
        assert_memory_equal(out, cases[i].expected, sizeof out);
    }
}

static void wrong_recipes_are_refused(void **state) {
    (void)state;
    om_image image = {1, 1, 1, &(uint8_t){0}};
    float out[1];
    om_preprocessing recipe = plain_recipe(1, OM_MAX_INPUT_SIDE + 1, OM_RESIZE_SQUASH);
    assert_fails(om_preprocess(&image, &recipe, out), OM_ERROR_LIMIT, "crop to 8193x1");
    recipe.width = 1;
    recipe.resize_width = 0;
    assert_fails(om_preprocess(&image, &recipe, out), OM_ERROR_LIMIT, "resize to 0x1");
    recipe.resize_width = 1;
    recipe.filter = (om_filter)FILTERS;
    assert_fails(om_preprocess(&image, &recipe, out), OM_ERROR_ARGUMENT, "filter");
    recipe.channels = 3;
    assert_fails(om_preprocess(&image, &recipe, out), OM_ERROR_ARGUMENT, "channels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_equals_that_part_of_the_whole),
        cmocka_unit_test(extreme_shapes_stay_flat),
        cmocka_unit_test(crops_round_as_asked),
        cmocka_unit_test(wrong_recipes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
