/* The spectral density as a chart. */
#include "core/error.h"
#include "tasks/chart.h"
#include "tasks/curvature/spectrum.h"
#include "tasks/markup.h"

#include <inttypes.h>
#include <math.h>

enum { POINTS = 600, WIDTH = 860, HEIGHT = 460 };

/* As shares of the spectrum's extent. */
static const double blur = 0.008, margin = 0.05;

/* The share of the eigenvalues per unit at x, with each node blurred into a Gaussian. */
static double density_at(const om_curvature_info *info, int probe, double x, double sigma) {
    double sum = 0;
    for (int i = probe * info->density_steps; i < (probe + 1) * info->density_steps; i++) {
        double distance = (x - info->nodes[i]) / sigma;
        sum += info->weights[i] * exp(-distance * distance / 2);
    }
    return sum / (sigma * sqrt(2 * M_PI));
}

static void average_at(const om_curvature_info *info, double x, double sigma, double *mean,
                       double *error) {
    int probes = info->density_probes;
    double sum = 0;
    double squares = 0;
    for (int probe = 0; probe < probes; probe++) {
        double density = density_at(info, probe, x, sigma);
        sum += density;
        squares += density * density;
    }
    *mean = sum / probes;
    *error = sqrt(fmax(squares - sum * *mean, 0) / (probes - 1) / probes);
}

static om_status draw(FILE *out, const void *subject) {
    const om_curvature *curvature = subject;
    const om_curvature_info *info = &curvature->info;
    double low = fmin(info->lowest, 0);
    double high = fmax(info->eigenvalues[0], 0);
    for (int i = 0; i < info->density_probes * info->density_steps; i++) {
        low = fmin(low, info->nodes[i]);
        high = fmax(high, info->nodes[i]);
    }
    double extent = high > low ? high - low : 1;
    double sigma = blur * extent;
    low -= margin * extent;
    high += margin * extent;

    double means[POINTS];
    double errors[POINTS];
    for (int i = 0; i < POINTS; i++) {
        average_at(info, low + (high - low) * i / (POINTS - 1), sigma, &means[i], &errors[i]);
    }
    char note[256];
    snprintf(note, sizeof note,
             "%" PRId64
             " samples%s%s &#183; trace %.4g &#177; %.2g &#183; %d probes of %d steps, blurred by "
             "%.2g &#183; band: one standard error",
             info->samples, curvature->statistics ? ", " : "",
             curvature->statistics ? curvature->statistics : "", info->trace, info->trace_error,
             info->density_probes, info->density_steps, sigma);
    double lone_peak = 1 / ((double)info->parameters * sigma * sqrt(2 * M_PI));
    om_chart_write(out, &(om_chart){.title = "Density of the Hessian's eigenvalues",
                                    .x_label = "Eigenvalue",
                                    .note = note,
                                    .width = WIDTH,
                                    .height = HEIGHT,
                                    .count = POINTS,
                                    .first_x = low,
                                    .last_x = high,
                                    .log_floor = pow(10, floor(log10(lone_peak)) - 1),
                                    .series = {{"share of eigenvalues per unit", means, errors}},
                                    .marks = info->eigenvalues,
                                    .mark_count = info->count,
                                    .mark_name = "top eigenvalues",
                                    .opaque = true});
    return OM_OK;
}

om_status om_curvature_plot(const om_curvature *curvature, const char *path) {
    if (!curvature || !path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_curvature_plot: the result or the path is NULL");
    }
    if (curvature->info.density_probes == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is no density to plot: set density_probes");
    }
    return om_markup_write(path, draw, curvature);
}
