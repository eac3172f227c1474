#include "tasks/curvature/vectors.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/pool.h"
#include "core/random.h"

#include <string.h>

/* A task's part of the target stays in cache while the other vectors stream past it. */
enum { TASK = 16384, LANES = 16, MIX_BLOCK = 1024 };

typedef struct job job;
typedef void part_fn(const job *self, int64_t first, int64_t length, int thread);

struct job {
    part_fn *run;
    om_space space;
    float *target;
    float *const *vectors;
    int count, kept;
    const double *factors;
    void *scratch;
    uint64_t key;
};

static int64_t task_count(om_space space) {
    return om_ceil_div(space.length, TASK);
}

static void run_task(void *user, int64_t task, int thread) {
    const job *self = user;
    self->run(self, task * TASK, om_min(TASK, self->space.length - task * TASK), thread);
}

static void run(job *self) {
    om_parallel(self->space.threads, task_count(self->space), run_task, self);
}

static void draw_signs(const job *self, int64_t first, int64_t length, int thread) {
    (void)thread;
    for (int64_t i = first; i < first + length; i++) {
        self->target[i] = (float)(1 - 2 * (int)(om_random_bits(self->key, (uint64_t)i) >> 63));
    }
}

static void draw_uniform(const job *self, int64_t first, int64_t length, int thread) {
    (void)thread;
    for (int64_t i = first; i < first + length; i++) {
        self->target[i] = om_random_uniform(self->key, (uint64_t)i, -1, 1);
    }
}

void om_vector_draw(om_space space, uint64_t key, bool signs, float *target) {
    run(&(job){signs ? draw_signs : draw_uniform, space, target, .key = key});
}

static void scale(const job *self, int64_t first, int64_t length, int thread) {
    (void)thread;
    double factor = *self->factors;
    for (int64_t i = first; i < first + length; i++) {
        self->target[i] = (float)(factor * self->target[i]);
    }
}

void om_vector_scale(om_space space, double factor, float *target) {
    run(&(job){scale, space, target, .factors = &factor});
}

static void add_multiple(float factor, const float *restrict from, int64_t length,
                         float *restrict to) {
    for (int64_t i = 0; i < length; i++) {
        to[i] += factor * from[i];
    }
}

static void add(const job *self, int64_t first, int64_t length, int thread) {
    (void)thread;
    for (int i = 0; i < self->count; i++) {
        add_multiple((float)self->factors[i], self->vectors[i] + first, length,
                     self->target + first);
    }
}

void om_vectors_add(om_space space, int count, float *const *vectors, const double *factors,
                    float *target) {
    run(&(job){add, space, target, vectors, count, .factors = factors});
}

static double dot(const float *a, const float *b, int64_t length) {
    double lanes[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] += (double)a[i + lane] * b[i + lane];
        }
    }
    double sum = 0;
    for (; i < length; i++) {
        sum += (double)a[i] * b[i];
    }
    for (int lane = 0; lane < LANES; lane++) {
        sum += lanes[lane];
    }
    return sum;
}

static void project(const job *self, int64_t first, int64_t length, int thread) {
    (void)thread;
    double *parts = (double *)self->scratch + first / TASK * self->count;
    for (int i = 0; i < self->count; i++) {
        parts[i] = dot(self->vectors[i] + first, self->target + first, length);
    }
}

om_status om_vectors_project(om_space space, int count, float *const *vectors, double *dots) {
    double *parts = om_alloc((size_t)(task_count(space) * count), sizeof *parts);
    if (!parts) {
        return OM_ERROR_MEMORY;
    }
    run(&(job){project, space, vectors[count - 1], vectors, count, .scratch = parts});
    for (int i = 0; i < count; i++) {
        dots[i] = 0;
        for (int64_t task = 0; task < task_count(space); task++) {
            dots[i] += parts[task * count + i];
        }
    }
    om_free(parts);
    return OM_OK;
}

static void mix_part(const job *self, int64_t first, int64_t length, int thread) {
    float(*mixed)[MIX_BLOCK] = (float(*)[MIX_BLOCK])self->scratch + (int64_t)thread * self->kept;
    for (int64_t at = first; at < first + length; at += MIX_BLOCK) {
        int64_t block = om_min(MIX_BLOCK, first + length - at);
        memset(mixed, 0, (size_t)self->kept * sizeof *mixed);
        for (int i = 0; i < self->count; i++) {
            for (int j = 0; j < self->kept; j++) {
                add_multiple((float)self->factors[i * self->kept + j], self->vectors[i] + at, block,
                             mixed[j]);
            }
        }
        for (int j = 0; j < self->kept; j++) {
            memcpy(self->vectors[j] + at, mixed[j], (size_t)block * sizeof(float));
        }
    }
}

om_status om_vectors_mix(om_space space, int count, float *const *vectors, int kept,
                         const double *mix) {
    float *scratch = om_alloc((size_t)space.threads * (size_t)kept, MIX_BLOCK * sizeof(float));
    if (!scratch) {
        return OM_ERROR_MEMORY;
    }
    run(&(job){mix_part, space, NULL, vectors, count, kept, mix, .scratch = scratch});
    om_free(scratch);
    return OM_OK;
}
