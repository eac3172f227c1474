/* The training report, and the markup that it is made of. */
#include "tasks/report.h"
#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/text.h"
#include "data/encode.h"
#include "formats/scratch.h"
#include "tasks/markup.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CLASSES = 1000, MOST_EPOCHS = 300, MOST_SAMPLES = 5000 };

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

static void names_stay_text(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"<a b=\"'&", "&#60;a b=&#34;&#39;&#38;"},
        {"\xc3\xa9\xe8\x9c\x82\xf0\x9f\x90\x9d", "\xc3\xa9\xe8\x9c\x82\xf0\x9f\x90\x9d"},
        {"\n\x7f\xc2\x85", "\\x0a\\x7f\\xc2\\x85"},
        {"\xc0\xbc\xe0\x80\xbc", "\\xc0\\xbc\\xe0\\x80\\xbc"}, /* Overlong forms of <. */
        {"\xed\xa0\x80\xf4\x90\x80\x80", "\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80"},
        {"\xe8<\xf0\x9f", "\\xe8&#60;\\xf0\\x9f"},
        {"\xef\xbf\xbf", "\\xef\\xbf\\xbf"},
        {"1234567\xc3\xa9!", "1234567\xc3\xa9&#8230;"},
    };
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        char text[128] = "";
        FILE *out = fmemopen(text, sizeof text, "w");
        om_markup_text(out, cases[i][0], 8);
        fclose(out);
        assert_string_equal(text, cases[i][1]);
    }
}

/* RFC 4648's examples. */
static void data_is_in_base64(void **state) {
    (void)state;
    static const char *const encoded[] = {"",         "Zg==",     "Zm8=",    "Zm9v",
                                          "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t length = 0; length < OM_COUNT(encoded); length++) {
        char text[64] = "";
        FILE *out = fmemopen(text, sizeof text, "w");
        om_markup_data_url(out, "a/b", (const uint8_t *)"foobar", length);
        fclose(out);
        assert_string_equal(text + strlen("data:a/b;base64,"), encoded[length]);
    }
}

typedef struct run {
    om_report report;
    om_dataset *dataset;
    om_epoch epochs[MOST_EPOCHS];
    om_verdict verdicts[MOST_SAMPLES];
    char *names[MOST_CLASSES];
} run;

/* The same picture, again and again. */
static om_dataset *pictures(int64_t count) {
    om_image image;
    uint8_t *bytes = NULL;
    size_t length = 0;
    assert_ok(om_image_create(120, 200, 3, &image));
    for (size_t i = 0; i < om_image_bytes(&image); i++) {
        image.pixels[i] = (uint8_t)(i % 600 * (i % 3) / 5 + i / 600);
    }
    assert_ok(om_image_encode_jpeg(&image, 90, &bytes, &length));
    write_bytes("data/a/<i>\"\xff.jpg", bytes, length);
    om_free(bytes);
    om_image_free(&image);

    static const int64_t zeros[MOST_SAMPLES];
    om_dataset *one = NULL;
    om_dataset *many = NULL;
    assert_ok(om_dataset_open((const char *[]){"data"}, 1, NULL, &one));
    assert_ok(om_dataset_select(one, count, zeros, NULL, &many));
    om_dataset_release(one);
    return many;
}

/* A third of the samples are taken for a class near their own. */
static run *make_run(int32_t classes, int32_t epochs, int32_t samples) {
    run *self = om_alloc(1, sizeof *self);
    assert_non_null(self);
    for (int32_t i = 0; i < classes; i++) {
        self->names[i] = om_string_format("class %d", i);
    }
    for (int32_t i = 0; i < epochs; i++) {
        double left = 1 / (1.25 + i / 8.0);
        self->epochs[i] =
            (om_epoch){i + 1,      epochs,      2 * left,     1 - left, 0.2 + 2 * left,
                       0.9 - left, 0.01 * left, 61.5 + i % 3, 0.02,     NULL};
    }
    for (int32_t i = 0; i < samples; i++) {
        int32_t slip = om_random_bits(1, (uint64_t)i) % 3 ? 0 : 1 + i % 7;
        float probability = om_random_uniform(2, (uint64_t)i, 0.1F, 0.4F);
        self->verdicts[i] = (om_verdict){i % classes, (i + slip) % classes, probability, 0.5F};
    }
    self->dataset = pictures(samples);
    self->report = (om_report){.title = "A run",
                               .epochs = self->epochs,
                               .epoch_count = epochs,
                               .class_names = self->names,
                               .class_count = classes,
                               .validation = self->dataset,
                               .verdicts = self->verdicts};
    return self;
}

/* Frees the run. Reading the page checks that it is UTF-8. */
static char *page_of(run *self) {
    char *page = NULL;
    assert_ok(om_report_write(&self->report, "report.html"));
    assert_ok(om_text_read("report.html", &page));
    for (int32_t i = 0; i < self->report.class_count; i++) {
        om_free(self->names[i]);
    }
    om_dataset_release(self->dataset);
    om_free(self);
    return page;
}

static void the_page_counts_and_ranks_the_verdicts(void **state) {
    (void)state;
    const om_verdict verdicts[] = {
        {0, 0, 0.9F, 0.9F}, {0, 1, 0.3F, 0.7F},   {1, 1, 0.8F, 0.8F}, {-1, 0, 0, 1},
        {1, 1, 0.6F, 0.6F}, {1, 0, 0.02F, 0.98F}, {1, 1, 0.7F, 0.7F},
    };
    run *self = make_run(2, 1, OM_COUNT(verdicts));
    self->report.verdicts = verdicts;
    om_free(self->names[0]);
    self->names[0] = om_string_copy("</table><script>\x01\xfe");
    self->report.title = "</title><script>";
    self->report.facts = &(om_report_fact){"<script>", "<script>"};
    self->report.fact_count = 1;
    char *page = page_of(self);
    assert_int_equal(occurrences(page, "<script") + occurrences(page, "<i>\""), 0);
    assert_non_null(strstr(page, "\\x01\\xfe</bdi><td>2<td>50.0%<td>50.0%"));
    assert_non_null(strstr(page, "class 1</bdi><td>4<td>75.0%<td>75.0%"));
    assert_non_null(
        strstr(page, "--wrong),0.35)\">1<td style=\"background:rgba(var(--right),0.61)\">3"));
    assert_int_equal(occurrences(page, "src=\"data:image/jpeg;base64,/9j/"), 2);
    const char *worst = strstr(page, "<span>2.0%");
    assert_true(worst && strstr(worst, "<span>30.0%"));
    om_free(page);
}

static void a_large_run_makes_a_small_page(void **state) {
    (void)state;
    char *page = page_of(make_run(MOST_CLASSES, MOST_EPOCHS, MOST_SAMPLES));
    assert_true(strlen(page) < 400000);
    assert_int_equal(occurrences(page, "<th scope=\"row\">"), 20);
    assert_int_equal(occurrences(page, "<b style="), MOST_CLASSES);
    assert_int_equal(occurrences(page, "<figure"), 24);
    assert_int_equal(occurrences(page, "data:image/png"), 1);
    om_free(page);
}

static void any_figures_can_be_drawn(void **state) {
    (void)state;
    static const double odd[] = {NAN, INFINITY, -INFINITY, 0, 1, -1, 1e-320, 1e-30, 3e38, 1.7e308};
    for (uint64_t seed = 0; seed < 40; seed++) {
        run *self = make_run(1, (int32_t)(seed % 4), 1);
        self->report.validation = NULL;
        for (uint64_t i = 0; i < 3; i++) {
            double a = odd[om_random_bits(seed, 2 * i) % OM_COUNT(odd)];
            double b = odd[om_random_bits(seed, 2 * i + 1) % OM_COUNT(odd)];
            self->epochs[i] = (om_epoch){(int32_t)i + 1, 3, a, b, b, a, a, b, a, NULL};
        }
        char *page = page_of(self);
        assert_int_equal(occurrences(page, "<svg"), seed % 4 ? 4 : 0);
        assert_non_null(strstr(page, "no validation data"));
        for (char *chart = page; (chart = strstr(chart, "<svg")); chart += strlen(chart) + 1) {
            *strstr(chart, "</svg>") = '\0';
            assert_int_equal(occurrences(chart, "nan") + occurrences(chart, "inf"), 0);
        }
        om_free(page);
    }
}

static void a_diverged_run_and_a_lost_image_are_reported(void **state) {
    (void)state;
    run *self = make_run(3, 4, 1);
    self->epochs[2].loss = NAN;
    self->verdicts[0] = (om_verdict){1, -1, NAN, NAN};
    assert_int_equal(unlink("data/a/<i>\"\xff.jpg"), 0);
    char *page = page_of(self);
    assert_non_null(strstr(page, "not finite in epoch 3"));
    assert_non_null(strstr(page, "Cannot be read"));
    assert_non_null(strstr(page, "any other"));
    om_free(page);
}

/* Few machines have such a locale installed, so it is compiled here. */
static bool use_decimal_commas(void) {
    write_text("map", "<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n");
    write_text("source", "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\n"
                         "END LC_NUMERIC\n");
    char *const command[] = {"localedef", "-c", "--quiet", "-fmap", "-isource", "./comma", NULL};
    pid_t child = 0;
    char folder[PATH_MAX];
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, NULL, 0) == child && getcwd(folder, sizeof folder) &&
           setenv("LOCPATH", folder, 1) == 0 && setlocale(LC_NUMERIC, "comma");
}

static void the_locale_changes_nothing(void **state) {
    (void)state;
    if (!use_decimal_commas()) {
        skip();
    }
    char *with_commas = page_of(make_run(3, 5, 9));
    char half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    assert_non_null(setlocale(LC_NUMERIC, "C"));
    assert_string_equal(half, "0,5");
    char *plain = page_of(make_run(3, 5, 9));
    assert_string_equal(with_commas, plain);
    om_free(with_commas);
    om_free(plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(data_is_in_base64),
        scratch_test(the_page_counts_and_ranks_the_verdicts),
        scratch_test(a_large_run_makes_a_small_page),
        scratch_test(any_figures_can_be_drawn),
        scratch_test(a_diverged_run_and_a_lost_image_are_reported),
        scratch_test(the_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
