#include "tasks/chart.h"

#include <math.h>

enum { LEFT = 56, RIGHT = 20, BOTTOM = 42, LINE = 20, MOST_DOTTED = 40, PIXELS_PER_TICK = 48 };

/* Told apart with any colour vision, on white or on black. */
static const char *const colours[OM_MOST_SERIES] = {"#2f7ed8", "#e8790c"};

/* low, high and step are exponents of 10 on a logarithmic axis. */
typedef struct axis {
    double low, high, step;
    double start, end; /* In pixels. */
} axis;

typedef struct canvas {
    FILE *out;
    const om_chart *chart;
    axis x, y;
} canvas;

static double pixel(const axis *along, double value) {
    double share = (value - along->low) / (along->high - along->low);
    return along->start + fmin(fmax(share, 0), 1) * (along->end - along->start);
}

/* False too for what would overflow an axis. */
static bool is_drawn(double value) {
    return fabs(value) < 1e300;
}

static double scaled(const om_chart *chart, double value) {
    return chart->log_floor > 0 ? log10(fmax(value, chart->log_floor)) : value;
}

static double x_pixel(const canvas *self, int i) {
    const om_chart *chart = self->chart;
    double share = chart->count > 1 ? (double)i / (chart->count - 1) : 0;
    return pixel(&self->x, chart->first_x + share * (chart->last_x - chart->first_x));
}

static double y_pixel(const canvas *self, double value) {
    return pixel(&self->y, scaled(self->chart, value));
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    double ratio = least / power;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static axis x_axis(const om_chart *chart) {
    double margin = chart->last_x > chart->first_x ? 0 : 0.5;
    axis x = {chart->first_x - margin, chart->last_x + margin, 0, LEFT, chart->width - RIGHT};
    x.step = round_step((x.high - x.low) * PIXELS_PER_TICK / (x.end - x.start));
    x.step = chart->whole_x ? fmax(x.step, 1) : x.step;
    return x;
}

/* Leaves low above high if there is nothing to draw. */
static void include(const om_chart *chart, const om_series *series, double *low, double *high) {
    for (int i = 0; series->values && i < chart->count; i++) {
        if (is_drawn(series->values[i])) {
            double error = series->errors ? series->errors[i] : 0;
            *low = fmin(*low, scaled(chart, series->values[i]));
            *high = fmax(*high, scaled(chart, series->values[i] + error));
        }
    }
}

static axis y_axis(const om_chart *chart, double low, double high, int top) {
    bool logarithmic = chart->log_floor > 0;
    low = chart->from_zero && !logarithmic ? fmin(low, 0) : low;
    if (high - low <= fmax(1e-3 * fabs(high), 1e-300)) {
        double margin = fabs(high) > 1e-200 ? 0.05 * fabs(high) : 1;
        low -= fabs(low) > 1e-200 ? margin : 0;
        high = chart->percent ? fmin(high + margin, 1) : high + margin;
    }
    axis y = {.start = chart->height - BOTTOM, .end = top};
    y.step = round_step((high - low) * 0.7 * PIXELS_PER_TICK / (y.start - y.end));
    y.step = logarithmic ? fmax(y.step, 1) : y.step;
    y.low = floor(low / y.step + 1e-6) * y.step;
    y.high = fmax(ceil(high / y.step - 1e-6) * y.step, y.low + y.step);
    return y;
}

static double tick(const axis *along, int index) {
    return (ceil(along->low / along->step - 1e-6) + index) * along->step;
}

static bool has_tick(const axis *along, int index) {
    return tick(along, index) <= along->high + 1e-6 * along->step;
}

/* An axis keeps to one notation. */
static void write_y_label(const canvas *self, double value) {
    const axis *y = &self->y;
    if (self->chart->log_floor > 0) {
        bool plain = y->low >= -4 && y->high <= 5;
        fprintf(self->out, plain ? "%g" : "1e%g", plain ? pow(10, value) : value);
    } else if (self->chart->percent) {
        fprintf(self->out, "%g%%", 100 * value);
    } else {
        fprintf(self->out, value != 0 && y->step < 1e-4 ? "%.1e" : "%g", value);
    }
}

static void draw_axes(const canvas *self) {
    const om_chart *chart = self->chart;
    const axis *x = &self->x;
    const axis *y = &self->y;
    fputs("<g opacity=\".7\" text-anchor=\"middle\">", self->out);
    for (int i = 0; has_tick(x, i); i++) {
        double at = pixel(x, tick(x, i));
        fprintf(self->out,
                "<path d=\"M%.1f %.0fv4\" stroke=\"currentColor\"/>"
                "<text x=\"%.1f\" y=\"%.0f\">%g</text>",
                at, y->start, at, y->start + 18, tick(x, i));
    }
    fprintf(self->out, "<text x=\"%.0f\" y=\"%d\">%s</text>", (x->start + x->end) / 2,
            chart->height - 6, chart->x_label);
    for (int i = 0; has_tick(y, i); i++) {
        double at = pixel(y, tick(y, i));
        fprintf(self->out,
                "<path d=\"M%d %.1fH%.0f\" stroke=\"currentColor\" opacity=\"%s\"/>"
                "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">",
                LEFT, at, x->end, i == 0 ? "1" : ".18", LEFT - 7, at + 4);
        write_y_label(self, tick(y, i));
        fputs("</text>", self->out);
    }
    fputs("</g>\n", self->out);
}

static void draw_band(const canvas *self, const om_series *series, const char *colour) {
    int count = self->chart->count;
    fprintf(self->out, "<polygon fill=\"%s\" opacity=\".25\" points=\"", colour);
    for (int step = 0; step < 2 * count; step++) {
        int i = step < count ? step : 2 * count - 1 - step;
        double edge = series->values[i] + (step < count ? 1 : -1) * series->errors[i];
        if (is_drawn(edge)) {
            fprintf(self->out, "%.1f,%.1f ", x_pixel(self, i), y_pixel(self, edge));
        }
    }
    fputs("\"/>\n", self->out);
}

/* A dot is a line of no length with round ends. A point between two gaps needs one. */
static void draw_line(const canvas *self, const double *values, const char *colour) {
    int count = self->chart->count;
    fprintf(self->out,
            "<g fill=\"none\" stroke=\"%s\" stroke-linecap=\"round\" stroke-linejoin=\"round\">",
            colour);
    for (int dots = 0; dots < 2; dots++) {
        fprintf(self->out, "<path stroke-width=\"%s\" d=\"", dots ? "6" : "1.8");
        for (int i = 0; i < count; i++) {
            bool follows = i > 0 && is_drawn(values[i - 1]);
            bool alone = !follows && !(i + 1 < count && is_drawn(values[i + 1]));
            if (is_drawn(values[i]) && (!dots || alone || count <= MOST_DOTTED)) {
                fprintf(self->out, "%c%.1f %.1f%s", follows && !dots ? 'L' : 'M', x_pixel(self, i),
                        y_pixel(self, values[i]), dots ? "h0" : "");
            }
        }
        fputs("\"/>", self->out);
    }
    fputs("</g>\n", self->out);
}

static void draw_marks(const canvas *self) {
    for (int i = 0; i < self->chart->mark_count; i++) {
        fprintf(self->out, "<path d=\"M%.1f %.0fl-4.5 -9h9z\" fill=\"%s\"/>",
                pixel(&self->x, self->chart->marks[i]), self->y.start, colours[1]);
    }
}

static void draw_key(FILE *out, const char *name, const char *symbol, const char *colour) {
    fprintf(out, "<tspan dx=\"12\" fill=\"%s\">%s</tspan> %s", colour, symbol, name);
}

static void draw_heading(FILE *out, const om_chart *chart) {
    fprintf(out, "<text x=\"8\" y=\"%d\" font-size=\"14\" font-weight=\"600\">%s</text>", LINE,
            chart->title);
    if (chart->note) {
        fprintf(out, "<text x=\"8\" y=\"%d\" opacity=\".7\">%s</text>", 2 * LINE, chart->note);
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", chart->width - RIGHT, LINE);
    for (int i = 0; i < OM_MOST_SERIES; i++) {
        if (chart->series[i].values && chart->series[i].name) {
            draw_key(out, chart->series[i].name, "&#9679;", colours[i]);
        }
    }
    if (chart->mark_count > 0) {
        draw_key(out, chart->mark_name, "&#9660;", colours[1]);
    }
    fputs("</text>\n", out);
}

static void draw_plot(const canvas *self) {
    draw_axes(self);
    for (int i = 0; i < OM_MOST_SERIES; i++) {
        const om_series *series = &self->chart->series[i];
        if (series->values && series->errors) {
            draw_band(self, series, colours[i]);
        }
        if (series->values) {
            draw_line(self, series->values, colours[i]);
        }
    }
    draw_marks(self);
}

void om_chart_write(FILE *out, const om_chart *chart) {
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\" fill=\"currentColor\" "
            "font-family=\"system-ui,sans-serif\" font-size=\"12\"%s\n",
            chart->width, chart->height, chart->width, chart->height, chart->title,
            chart->opaque
                ? " color=\"#1c2430\"><rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
                : ">");
    draw_heading(out, chart);
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < OM_MOST_SERIES; i++) {
        include(chart, &chart->series[i], &low, &high);
    }
    if (low <= high) {
        int top = (chart->note ? 3 : 2) * LINE;
        draw_plot(&(canvas){out, chart, x_axis(chart), y_axis(chart, low, high, top)});
    } else {
        fputs("<text x=\"50%\" y=\"50%\" text-anchor=\"middle\" opacity=\".7\">"
              "No finite values</text>",
              out);
    }
    fputs("</svg>\n", out);
}
