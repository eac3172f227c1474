#include "formats/safetensors.h"

#include "core/arithmetic.h"
#include "core/random.h"
#include "formats/to_f32.h"
#include "scratch.h"

#include <math.h>
#include <stdio.h>

#define ENTRY(name, type, shape, begin, end)                                                       \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" #begin         \
    "," #end "]}"

static const float values[4] = {1.5F, -2, 0.25F, 1e30F};

static void only_fp32_filters_may_be_unaligned(void **state) {
    (void)state;
    for (int padding = 0; padding < 8; padding++) {
        bool filter = padding < 4;
        char header[200];
        snprintf(header, sizeof header, "{" ENTRY("w", "F32", "%s", 0, 16) "}%*s",
                 filter ? "2,2" : "4", padding, "");
        write_safetensors("file", header, values, sizeof values);
        om_safetensors file;
        om_tensor *tensor = NULL;
        assert_ok(om_safetensors_open("file", &file));
        assert_null(om_safetensors_find(&file, "x"));
        assert_ok(om_safetensors_read(&file, om_safetensors_find(&file, "w"), &tensor));
        om_safetensors_close(&file);
        if (filter || strlen(header) % 4 == 0) {
            assert_non_null(tensor->mapping);
        } else {
            assert_null(tensor->mapping);
        }
        assert_memory_equal(tensor->data, values, sizeof values);
        om_tensor_release(tensor);
    }
}

static void scalars_and_empty_tensors_are_valid(void **state) {
    (void)state;
    const char *header = "{\"__metadata__\":{\"a\":\"b\"}," ENTRY(
        "count", "I64", "", 0, 8) "," ENTRY("none", "F32", "3,0", 0, 0) "}";
    write_safetensors("file", header, values, 8);
    om_safetensors file;
    om_tensor *tensor = NULL;
    assert_ok(om_safetensors_open("file", &file));
    assert_int_equal(file.count, 2);
    assert_ok(om_safetensors_read(&file, om_safetensors_find(&file, "none"), &tensor));
    assert_int_equal(om_tensor_count(tensor), 0);
    om_tensor_release(tensor);
    assert_fails(om_safetensors_read(&file, om_safetensors_find(&file, "count"), &tensor),
                 OM_ERROR_UNSUPPORTED, "count is I64");
    om_safetensors_close(&file);
}

static void every_half_converts_exactly(void **state) {
    (void)state;
    enum { COUNT = 1 << 16 };
    static uint16_t halves[COUNT];
    static float out[COUNT];
    for (int i = 0; i < COUNT; i++) {
        halves[i] = (uint16_t)i;
    }
    om_f16_to_f32((const uint8_t *)halves, COUNT, out);
    for (int i = 0; i < COUNT; i++) {
        int exponent = i >> 10 & 31;
        int fraction = i & 1023;
        if (exponent == 31) {
            assert_true(fraction ? isnan(out[i]) : isinf(out[i]));
        } else {
            double wanted = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
            assert_true(fabsf(out[i]) == wanted);
        }
        assert_int_equal(!!signbit(out[i]), i >> 15);
    }
}

static void bad_headers_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *header;
        om_status status;
        const char *words;
    } cases[] = {
        {"{" ENTRY("w", "F32", "5", 0, 20) "}", OM_ERROR_FORMAT, "truncated"},
        {"{" ENTRY("w", "F32", "3", 0, 12) "}", OM_ERROR_FORMAT, "too long"},
        {"{" ENTRY("w", "F32", "3", 4, 16) "}", OM_ERROR_FORMAT, "hole"},
        {"{" ENTRY("w", "F32", "3", 0, 16) "}", OM_ERROR_FORMAT, "takes 12 bytes"},
        {"{" ENTRY("w", "F32", "4", -16, 0) "}", OM_ERROR_FORMAT, "[-16, 0]"},
        {"{" ENTRY("w", "F32", "-4", 0, 16) "}", OM_ERROR_FORMAT, "whole numbers"},
        {"{" ENTRY("w", "F32", "4.0", 0, 16) "}", OM_ERROR_FORMAT, "whole numbers"},
        {"{" ENTRY("w", "Q4", "4", 0, 16) "}", OM_ERROR_UNSUPPORTED, "Q4"},
        {"{" ENTRY("w", "F32", "4611686018427387908", 0, 16) "}", OM_ERROR_LIMIT, "tensor w"},
        {"{" ENTRY("w", "F32", "65536,65536,65536,65536", 0, 0) "}", OM_ERROR_LIMIT, "limit"},
        {"{" ENTRY("w", "F32", "4,1,1,1,1,1,1,1,1", 0, 16) "}", OM_ERROR_LIMIT, "rank 9"},
        {"{" ENTRY("a", "F32", "4", 0, 16) "," ENTRY("b", "F32", "1", 4, 8) "}", OM_ERROR_FORMAT,
         "b overlaps"},
        {"{" ENTRY("a", "F32", "2", 0, 8) "," ENTRY("a", "F32", "2", 8, 16) "}", OM_ERROR_FORMAT,
         "duplicate"},
        {"{\"__metadata__\":{\"a\":1}}", OM_ERROR_FORMAT, "__metadata__"},
        {"{\"w\":[]}", OM_ERROR_FORMAT, "needs a dtype"},
        {"{\"w\":", OM_ERROR_FORMAT, "damaged"},
        {" {}", OM_ERROR_FORMAT, "not a safetensors file"},
    };
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_safetensors file;
        write_safetensors("file", cases[i].header, values, sizeof values);
        assert_fails(om_safetensors_open("file", &file), cases[i].status, cases[i].words);
    }
    om_safetensors file;
    write_bytes("file", "\1\1\1\1\1\1\1\1{}", 10);
    assert_fails(om_safetensors_open("file", &file), OM_ERROR_LIMIT, "100 MB");
}

static size_t sample(uint8_t *bytes, size_t capacity) {
    const char *header = "{" ENTRY("a", "F32", "1", 0, 4) "," ENTRY(
        "b", "BF16", "1,2", 4, 8) "," ENTRY("c", "F64", "", 8, 16) "}";
    write_safetensors("file", header, values, sizeof values);
    FILE *file = fopen("file", "rb");
    assert_non_null(file);
    size_t length = fread(bytes, 1, capacity, file);
    fclose(file);
    return length;
}

static void every_truncation_is_named(void **state) {
    (void)state;
    uint8_t bytes[512];
    size_t length = sample(bytes, sizeof bytes);
    for (size_t cut = 0; cut < length; cut++) {
        om_safetensors file;
        write_bytes("file", bytes, cut);
        assert_fails(om_safetensors_open("file", &file), OM_ERROR_FORMAT,
                     cut ? "truncated" : "empty");
    }
}

static void mutated_files_stay_in_bounds(void **state) {
    (void)state;
    uint8_t bytes[512];
    size_t length = sample(bytes, sizeof bytes);
    int accepted = 0;
    for (uint64_t seed = 0; length > 0 && seed < 2000; seed++) {
        static const char likely[] = "0123456789-,[]{}\" ";
        size_t at = om_random_bits(seed, 0) % length;
        uint8_t original = bytes[at];
        bytes[at] = (uint8_t)likely[om_random_bits(seed, 1) % sizeof likely];
        write_bytes("file", bytes, length);
        bytes[at] = original;
        om_safetensors file;
        accepted += om_safetensors_open("file", &file) == OM_OK;
        for (size_t i = 0; i < file.count; i++) {
            om_tensor *tensor = NULL;
            assert_in_range(file.tensors[i].end, file.tensors[i].begin, length);
            assert_ok(om_safetensors_read(&file, &file.tensors[i], &tensor));
            om_tensor_release(tensor);
        }
        om_safetensors_close(&file);
    }
    assert_in_range(accepted, 1, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_fp32_filters_may_be_unaligned),
        scratch_test(scalars_and_empty_tensors_are_valid),
        cmocka_unit_test(every_half_converts_exactly),
        scratch_test(bad_headers_are_refused),
        scratch_test(every_truncation_is_named),
        scratch_test(mutated_files_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
