/* The confusion matrix, and each class's accuracy. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "tasks/report/sections.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_IN_MATRIX = 20, MOST_LISTED = 1000, MOST_MAP_SIDE = 250, NAME = 32, COLUMN_NAME = 16 };

/* The style sheet's --right and --wrong. */
static const uint8_t right_colour[3] = {47, 126, 216};
static const uint8_t wrong_colour[3] = {232, 121, 12};

typedef struct score {
    int32_t index;
    int64_t samples, right, guesses;
} score;

typedef struct tally {
    const om_report *report;
    int64_t samples;
    score *scores;  /* In order of class. */
    score *ranking; /* The classes that have samples, the least accurate first. */
    int32_t ranked;
} tally;

static double share(int64_t part, int64_t whole) {
    return whole > 0 ? (double)part / (double)whole : NAN;
}

static int least_accurate_first(const void *left, const void *right) {
    const score *a = left;
    const score *b = right;
    double difference = share(a->right, a->samples) - share(b->right, b->samples);
    return difference != 0 ? (difference > 0) - (difference < 0) : a->index - b->index;
}

static void count(tally *self) {
    const om_report *report = self->report;
    for (int64_t i = 0; i < self->samples; i++) {
        const om_verdict *verdict = &report->verdicts[i];
        if (om_report_has_class(report, verdict->truth)) {
            self->scores[verdict->truth].samples++;
            self->scores[verdict->truth].right += verdict->guess == verdict->truth;
            if (om_report_has_class(report, verdict->guess)) {
                self->scores[verdict->guess].guesses++;
            }
        }
    }
    for (int32_t i = 0; i < report->class_count; i++) {
        self->scores[i].index = i;
        if (self->scores[i].samples > 0) {
            self->ranking[self->ranked++] = self->scores[i];
        }
    }
    qsort(self->ranking, (size_t)self->ranked, sizeof(score), least_accurate_first);
}

typedef struct matrix {
    int size;
    int32_t classes[MOST_IN_MATRIX];
    int64_t cells[MOST_IN_MATRIX][MOST_IN_MATRIX + 1]; /* Column size is every other class. */
} matrix;

/* size if the class is not in the matrix. */
static int place_of(const matrix *table, int32_t index) {
    int place = 0;
    while (place < table->size && table->classes[place] != index) {
        place++;
    }
    return place;
}

static void admit(matrix *table, int32_t index) {
    if (table->size < MOST_IN_MATRIX && place_of(table, index) == table->size) {
        table->classes[table->size++] = index;
    }
}

/* The class that a class is most often taken for, or itself. votes has room for every class. */
static int32_t rival_of(const tally *self, int32_t index, int64_t *votes) {
    int32_t rival = index;
    for (int32_t i = 0; i < self->report->class_count; i++) {
        votes[i] = 0;
    }
    for (int64_t i = 0; i < self->samples; i++) {
        const om_verdict *verdict = &self->report->verdicts[i];
        if (verdict->truth == index && verdict->guess != index &&
            om_report_has_class(self->report, verdict->guess) &&
            ++votes[verdict->guess] > votes[rival]) {
            rival = verdict->guess;
        }
    }
    return rival;
}

static om_status choose_classes(const tally *self, matrix *table) {
    int32_t classes = self->report->class_count;
    if (classes <= MOST_IN_MATRIX) {
        for (int32_t i = 0; i < classes; i++) {
            admit(table, i);
        }
        return OM_OK;
    }
    int64_t *votes = om_alloc((size_t)classes, sizeof *votes);
    if (!votes) {
        return OM_ERROR_MEMORY;
    }
    for (int32_t i = 0; i < self->ranked && table->size < MOST_IN_MATRIX; i++) {
        admit(table, self->ranking[i].index);
        admit(table, rival_of(self, self->ranking[i].index, votes));
    }
    om_free(votes);
    return OM_OK;
}

/* The root lets a few mistakes show beside many right answers. */
static double shade_of(int64_t part, int64_t whole) {
    return sqrt(share(part, whole));
}

static void write_cell(FILE *out, int64_t cell, int64_t samples, bool right) {
    if (cell == 0) {
        fputs("<td>", out);
    } else {
        fprintf(out, "<td style=\"background:rgba(var(--%s),%.2f)\">%" PRId64,
                right ? "right" : "wrong", 0.7 * shade_of(cell, samples), cell);
    }
}

static om_status write_matrix(FILE *out, const tally *self) {
    const om_report *report = self->report;
    matrix table = {0};
    OM_TRY(choose_classes(self, &table));
    bool others = false;
    for (int64_t i = 0; i < self->samples; i++) {
        int row = place_of(&table, report->verdicts[i].truth);
        int column = place_of(&table, report->verdicts[i].guess);
        if (row < table.size) {
            table.cells[row][column]++;
            others = others || column == table.size;
        }
    }
    fprintf(
        out,
        "<div class=\"card\"><h3>Confusion matrix</h3><p>%sRows are true classes, and columns "
        "predicted ones.</p>\n<table id=\"confusion\" class=\"%s\"><tr><th>",
        table.size < report->class_count
            ? "The least accurate classes, each beside the one that it is most often taken for. "
            : "",
        table.size <= 4 ? "few" : "many");
    for (int column = 0; column < table.size; column++) {
        fputs("<th scope=\"col\">", out);
        om_report_name(out, report->class_names[table.classes[column]], COLUMN_NAME);
    }
    fputs(others ? "<th scope=\"col\"><i>any other</i>" : "", out);
    for (int row = 0; row < table.size; row++) {
        fputs("\n<tr><th scope=\"row\">", out);
        om_report_name(out, report->class_names[table.classes[row]], NAME);
        for (int column = 0; column < table.size + others; column++) {
            write_cell(out, table.cells[row][column], self->scores[table.classes[row]].samples,
                       row == column);
        }
    }
    fputs("</table></div>\n", out);
    return OM_OK;
}

/* cells holds, for each pixel, its right answers and its wrong ones. */
static void paint_row(const int64_t (*cells)[2], int32_t side, uint8_t *pixels) {
    int64_t samples = 0;
    for (int32_t x = 0; x < side; x++) {
        samples += cells[x][0] + cells[x][1];
    }
    for (int32_t x = 0; x < side; x++) {
        int64_t sum = cells[x][0] + cells[x][1];
        double shade = sum > 0 ? 0.15 + 0.85 * shade_of(sum, samples) : 0;
        const uint8_t *colour = cells[x][0] >= cells[x][1] ? right_colour : wrong_colour;
        for (int c = 0; c < 3; c++) {
            pixels[3 * x + c] = (uint8_t)(255 - lround(shade * (255 - colour[c])));
        }
    }
}

/* The whole matrix as a picture, in which neighbouring classes may share a pixel. */
static om_status write_map(FILE *out, const tally *self) {
    const om_report *report = self->report;
    int32_t group = (int32_t)om_ceil_div(report->class_count, MOST_MAP_SIDE);
    int32_t side = (int32_t)om_ceil_div(report->class_count, group);
    int64_t(*cells)[2] = om_alloc((size_t)side * (size_t)side, sizeof *cells);
    om_image image = {0};
    om_status status = cells ? om_image_create(side, side, 3, &image) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        for (int64_t i = 0; i < self->samples; i++) {
            int32_t truth = report->verdicts[i].truth;
            int32_t guess = report->verdicts[i].guess;
            if (om_report_has_class(report, truth) && om_report_has_class(report, guess)) {
                cells[truth / group * side + guess / group][truth != guess]++;
            }
        }
        for (int64_t y = 0; y < side; y++) {
            paint_row((const int64_t(*)[2])cells + y * side, side, image.pixels + y * side * 3);
        }
        fprintf(out,
                "<div class=\"card\" id=\"map\"><h3>The whole matrix</h3><p>All %d classes in "
                "order, %d to a cell. Mistakes are orange.</p>\n",
                report->class_count, group);
        status = om_report_image(out, &image, true);
        fputs(" alt=\"The confusion matrix of every class\"></div>\n", out);
    }
    om_image_free(&image);
    om_free(cells);
    return status;
}

static void write_scores(FILE *out, const tally *self, int32_t first, int32_t end) {
    fputs("<table class=\"scores\"><tr><th>Class<th>Images<th>Precision<th>Accuracy<th>", out);
    for (int32_t i = first; i < end; i++) {
        const score *row = &self->ranking[i];
        fputs("\n<tr><td>", out);
        om_report_name(out, self->report->class_names[row->index], NAME);
        fprintf(out, "<td>%" PRId64 "<td>", row->samples);
        om_report_percent(out, share(row->right, row->guesses));
        fputs("<td>", out);
        om_report_percent(out, share(row->right, row->samples));
        fprintf(out, "<td><b style=\"width:%.0f%%\"></b>", 100 * share(row->right, row->samples));
    }
    fputs("</table>\n", out);
}

static void write_ranking(FILE *out, const tally *self) {
    int32_t shown = (int32_t)om_min(self->ranked, MOST_IN_MATRIX);
    int32_t listed = (int32_t)om_min(self->ranked, MOST_LISTED);
    fputs("<div class=\"card\"><h3>Accuracy by class</h3><p>The least accurate first.", out);
    if (self->ranked < self->report->class_count) {
        fprintf(out, " Classes with no validation image: %d.",
                self->report->class_count - self->ranked);
    }
    fputs("</p>\n", out);
    write_scores(out, self, 0, shown);
    if (listed > shown) {
        fprintf(out, "<details><summary>The %s %d</summary>",
                listed < self->ranked ? "next" : "other", listed - shown);
        write_scores(out, self, shown, listed);
        fputs("</details>", out);
    }
    fputs("</div>\n", out);
}

om_status om_report_classes(FILE *out, const om_report *report) {
    score *scores = om_alloc(2 * (size_t)report->class_count, sizeof *scores);
    if (!scores) {
        return OM_ERROR_MEMORY;
    }
    tally self = {.report = report,
                  .samples = om_dataset_describe(report->validation)->samples,
                  .scores = scores,
                  .ranking = scores + report->class_count};
    count(&self);
    fputs("<h2>Classes</h2>\n<div class=\"flow\">\n", out);
    om_status status = write_matrix(out, &self);
    if (status == OM_OK && report->class_count > MOST_IN_MATRIX) {
        status = write_map(out, &self);
    }
    write_ranking(out, &self);
    fputs("</div>\n", out);
    om_free(scores);
    return status;
}
