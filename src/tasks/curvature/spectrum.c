#include "tasks/curvature/spectrum.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* SLACK is the steps beyond top before any residual is believed: a random start holds so little of
 * an outlier that the first few can miss it. MOST_SLACK is what a basis gains from. */
enum { SLACK = 8, MOST_SLACK = 100 };

typedef struct survey {
    const om_curvature_options *options;
    om_curvature_progress *progress;
    om_curvature_info *info;
    om_lanczos lanczos;
    double *eigenvalues, *residuals, *nodes, *weights;
    double *traces; /* Each probe's estimate. */
    int densities;  /* Recorded so far. */
} survey;

static uint64_t key_of(const survey *self, int probe) {
    return om_random_bits(self->options->seed, (uint64_t)probe);
}

static om_status step(survey *self) {
    self->info->products++;
    return om_lanczos_step(&self->lanczos);
}

/* Gauss quadrature of the spectrum, as the start vector sees it. */
static void record_density(survey *self) {
    size_t steps = (size_t)self->info->density_steps;
    size_t first = (size_t)self->densities++ * steps;
    memcpy(self->nodes + first, self->lanczos.values, steps * sizeof(double));
    memcpy(self->weights + first, self->lanczos.weights, steps * sizeof(double));
}

/* Products in floats cannot vouch for more digits than a float has. */
static void record_eigenvalues(survey *self) {
    const om_lanczos *lanczos = &self->lanczos;
    om_curvature_info *info = self->info;
    int last = lanczos->size - 1;
    double rounding = 4 * FLT_EPSILON * fmax(lanczos->values[0], -lanczos->values[last]);
    info->lowest = lanczos->values[last];
    info->lowest_residual = fmax(lanczos->residuals[last], rounding);
    self->progress->residual = 0;
    for (int i = 0; i < info->count; i++) {
        self->eigenvalues[i] = lanczos->values[i];
        self->residuals[i] = fmax(lanczos->residuals[i], rounding);
        if (lanczos->residuals[i] > rounding) {
            self->progress->residual =
                fmax(self->progress->residual, self->residuals[i] / fabs(self->eigenvalues[i]));
        }
    }
    info->converged = self->progress->residual <= self->options->tolerance;
}

/* Keeps half of the vectors beyond the wanted ones, since near neighbours slow convergence most. */
static om_status restart_if_full(survey *self) {
    om_lanczos *lanczos = &self->lanczos;
    int wanted = self->info->count;
    return lanczos->held < lanczos->capacity
               ? OM_OK
               : om_lanczos_restart(lanczos, wanted + (lanczos->size - wanted - 1) / 2, 1);
}

/* Until it restarts, this run is also a probe of the density. Its start is uniform, since signs can
 * be exactly orthogonal to an eigenvector. */
static om_status find_eigenvalues(survey *self) {
    om_lanczos *lanczos = &self->lanczos;
    om_curvature_info *info = self->info;
    int as_density = info->density_steps < lanczos->capacity ? info->density_steps : 0;
    int64_t fewest = om_max(om_min(info->count + SLACK, self->options->max_steps), as_density);
    OM_TRY(om_lanczos_start(lanczos, key_of(self, -2), false));
    for (bool done = false; !done;) {
        OM_TRY(step(self));
        OM_TRY(om_lanczos_solve(lanczos));
        if (lanczos->size >= info->count) {
            record_eigenvalues(self);
        }
        if (info->products == as_density) {
            record_density(self);
        }
        done = lanczos->size == info->parameters ||
               (info->products >= fewest &&
                (info->converged || info->products >= self->options->max_steps));
        OM_TRY(restart_if_full(self));
    }
    return OM_OK;
}

/* The part of the Hessian that the basis has captured has a known trace, and causes most of
 * Hutchinson's variance. So each probe estimates only the rest, which needs no further product. */
static om_status deflate_probes(survey *self) {
    double known = 0;
    for (int i = 0; i < self->lanczos.size; i++) {
        known += self->lanczos.alpha[i];
    }
    for (int probe = 0; probe < self->info->probes; probe++) {
        double part = 0;
        OM_TRY(om_lanczos_known_part(&self->lanczos, key_of(self, probe), &part));
        self->traces[probe] = known - part;
    }
    return OM_OK;
}

/* A probe's first step gives z'Hz for the trace; some probes go on, for the density. */
static om_status run_probes(survey *self) {
    om_lanczos *lanczos = &self->lanczos;
    om_curvature_info *info = self->info;
    self->progress->planned = info->products + info->probes +
                              (info->density_probes - self->densities) * (info->density_steps - 1);
    for (int probe = 0; probe < info->probes; probe++) {
        bool goes_on = self->densities < info->density_probes;
        OM_TRY(om_lanczos_start(lanczos, key_of(self, probe), true));
        while (lanczos->size < (goes_on ? info->density_steps : 1)) {
            OM_TRY(step(self));
        }
        self->traces[probe] += (double)info->parameters * lanczos->alpha[0];
        if (goes_on) {
            OM_TRY(om_lanczos_solve(lanczos));
            record_density(self);
        }
    }
    return OM_OK;
}

static void record_trace(const survey *self) {
    om_curvature_info *info = self->info;
    for (int probe = 0; probe < info->probes; probe++) {
        info->trace += self->traces[probe] / info->probes;
    }
    double squares = 0;
    for (int probe = 0; probe < info->probes; probe++) {
        squares += pow(self->traces[probe] - info->trace, 2);
    }
    info->trace_error = fmax(sqrt(squares / (info->probes - 1) / info->probes),
                             4 * FLT_EPSILON * fabs(info->trace));
}

static om_status lay_out(survey *self, om_curvature *result) {
    const om_curvature_options *options = self->options;
    om_curvature_info *info = self->info;
    info->count = (int32_t)om_min(options->top, info->parameters);
    info->probes = (int32_t)om_max(options->probes ? options->probes : OM_USUAL_PROBES,
                                   options->density_probes);
    info->density_probes = options->density_probes;
    info->density_steps =
        options->density_probes ? (int32_t)om_min(options->density_steps, info->parameters) : 0;
    size_t nodes = (size_t)info->density_probes * (size_t)info->density_steps;
    result->numbers =
        om_alloc(2 * ((size_t)info->count + nodes) + (size_t)info->probes, sizeof(double));
    if (!result->numbers) {
        return OM_ERROR_MEMORY;
    }
    info->eigenvalues = self->eigenvalues = result->numbers;
    info->residuals = self->residuals = self->eigenvalues + info->count;
    info->nodes = self->nodes = self->residuals + info->count;
    info->weights = self->weights = self->nodes + nodes;
    self->traces = self->weights + nodes;
    return OM_OK;
}

static om_status choose_capacity(const survey *self, int spare_vectors, int *capacity) {
    const om_curvature_info *info = self->info;
    int64_t bytes = info->parameters * (int64_t)sizeof(float);
    int64_t fitting = self->options->memory_bytes / bytes - spare_vectors;
    int64_t never_full = info->parameters + 2;
    int64_t fewest = om_min(info->count + SLACK, never_full);
    if (fitting < fewest) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "the top %d of %" PRId64 " eigenvalues need %" PRId64
                       " MiB for vectors, but the limit on memory is %" PRId64 " MiB",
                       info->count, info->parameters,
                       om_ceil_div((fewest + spare_vectors) * bytes, 1 << 20),
                       self->options->memory_bytes >> 20);
    }
    *capacity = (int)om_min(om_min(fitting, never_full), 2 * info->count + MOST_SLACK);
    return OM_OK;
}

static om_status run(survey *self, om_linear_map matrix, int capacity) {
    OM_TRY(om_lanczos_create(matrix, capacity, self->info->density_steps, &self->lanczos));
    OM_TRY(find_eigenvalues(self));
    OM_TRY(deflate_probes(self));
    OM_TRY(run_probes(self));
    record_trace(self);
    return OM_OK;
}

om_status om_spectrum_measure(om_linear_map matrix, int spare_vectors,
                              const om_curvature_options *options, om_curvature_progress *progress,
                              om_curvature *result) {
    survey self = {.options = options, .progress = progress, .info = &result->info};
    result->info.parameters = matrix.space.length;
    progress->residual = INFINITY;
    int capacity = 0;
    OM_TRY(lay_out(&self, result));
    OM_TRY(choose_capacity(&self, spare_vectors, &capacity));
    om_status status = run(&self, matrix, capacity);
    result->info.vector_bytes =
        (self.lanczos.allocated + spare_vectors) * matrix.space.length * (int64_t)sizeof(float);
    om_lanczos_free(&self.lanczos);
    return status;
}
