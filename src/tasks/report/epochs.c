/* How the run went, as curves and as a table. */
#include "core/memory.h"
#include "tasks/chart.h"
#include "tasks/report/sections.h"

#include <math.h>

enum { LOSS, VAL_LOSS, TOP1, VAL_TOP1, RATE, SPEED, WAIT, COLUMNS };
enum { CHART_WIDTH = 480, CHART_HEIGHT = 280, WIDEST_LINEAR_RANGE = 200 };

static const struct {
    const char *name;
    bool percent;
} columns[COLUMNS] = {
    [LOSS] = {"Loss", false},
    [VAL_LOSS] = {"Validation loss", false},
    [TOP1] = {"Accuracy", true},
    [VAL_TOP1] = {"Validation accuracy", true},
    [RATE] = {"Learning rate", false},
    [SPEED] = {"Images per second", false},
    [WAIT] = {"Waiting for data", true},
};

static double figure(const om_epoch *epoch, int column) {
    const double figures[COLUMNS] = {
        [LOSS] = epoch->loss,           [VAL_LOSS] = epoch->val_loss,
        [TOP1] = epoch->top1,           [VAL_TOP1] = epoch->val_top1,
        [RATE] = epoch->rate,           [SPEED] = epoch->images_per_second,
        [WAIT] = epoch->data_wait_share};
    return figures[column];
}

static bool has_column(const om_report *report, int column) {
    bool any = false;
    for (int32_t i = 0; i < report->epoch_count; i++) {
        any = any || !isnan(figure(&report->epochs[i], column));
    }
    return any;
}

/* Copies a column into values and returns them, or NULL if it is empty. */
static const double *gather(const om_report *report, int column, double *values) {
    for (int32_t i = 0; i < report->epoch_count; i++) {
        values[i] = figure(&report->epochs[i], column);
    }
    return has_column(report, column) ? values : NULL;
}

/* One epoch that blows up would flatten all the others on a linear axis. */
static double log_floor_of(const double *losses, int32_t count) {
    double low = INFINITY;
    double high = 0;
    for (int32_t i = 0; i < count; i++) {
        if (losses[i] > 0 && isfinite(losses[i])) {
            low = fmin(low, losses[i]);
            high = fmax(high, losses[i]);
        }
    }
    return high > WIDEST_LINEAR_RANGE * low ? low : 0;
}

/* values has room for two columns. */
static void draw(FILE *out, const om_report *report, int column, double *values) {
    int32_t count = report->epoch_count;
    bool paired = column == LOSS || column == TOP1;
    om_chart chart = {.title = columns[column].name,
                      .x_label = "Epoch",
                      .width = CHART_WIDTH,
                      .height = CHART_HEIGHT,
                      .count = count,
                      .first_x = 1,
                      .last_x = count,
                      .whole_x = true,
                      .percent = columns[column].percent,
                      .from_zero = column != TOP1};
    chart.series[0] =
        (om_series){.name = paired ? "training" : NULL, .values = gather(report, column, values)};
    if (paired) {
        chart.series[1] =
            (om_series){.name = "validation", .values = gather(report, column + 1, values + count)};
    }
    if (column == LOSS) {
        chart.log_floor = log_floor_of(values, 2 * count);
        chart.title = chart.log_floor > 0 ? "Loss, on a log scale" : chart.title;
    }
    fputs("<div class=\"card\">", out);
    om_chart_write(out, &chart);
    fputs("</div>\n", out);
}

om_status om_report_curves(FILE *out, const om_report *report) {
    double *values = om_alloc(2 * (size_t)report->epoch_count, sizeof *values);
    if (!values) {
        return OM_ERROR_MEMORY;
    }
    fputs("<h2>Curves</h2>\n<div class=\"pair\">\n", out);
    draw(out, report, LOSS, values);
    draw(out, report, TOP1, values);
    draw(out, report, RATE, values);
    draw(out, report, SPEED, values);
    fputs("</div>\n", out);
    om_free(values);
    return OM_OK;
}

void om_report_epochs(FILE *out, const om_report *report) {
    bool shown[COLUMNS];
    fputs("<details class=\"card\"><summary>Every epoch</summary>\n<table id=\"epochs\">"
          "<tr><th>Epoch",
          out);
    for (int column = 0; column < COLUMNS; column++) {
        shown[column] = has_column(report, column);
        if (shown[column]) {
            fprintf(out, "<th>%s", columns[column].name);
        }
    }
    for (int32_t i = 0; i < report->epoch_count; i++) {
        fprintf(out, "\n<tr><td>%d", i + 1);
        for (int column = 0; column < COLUMNS; column++) {
            if (shown[column]) {
                fputs("<td>", out);
                (columns[column].percent ? om_report_percent : om_report_number)(
                    out, figure(&report->epochs[i], column));
            }
        }
    }
    fputs("</table></details>\n", out);
}
