/* The steps of pooling and of its derivatives. */
#include "ops/pool.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/taps.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/pool.h"

static om_conv_source source_of(const om_node *node) {
    const om_pool_attrs *attrs = node->attrs;
    return (om_conv_source){.height = attrs->height,
                            .width = attrs->width,
                            .channels = node->out->shape.dims[OM_C],
                            .y = attrs->window.axes[0],
                            .x = attrs->window.axes[1]};
}

static float divisor_of(const om_pool_attrs *attrs, int64_t y, int64_t x) {
    return (float)om_max(1, om_pool_counted_taps(attrs, 0, y, attrs->height) *
                                om_pool_counted_taps(attrs, 1, x, attrs->width));
}

/* A task is a line of the output; or, where lines are few, as in global pooling, a share of its
 * channels. */
typedef struct pool_job {
    om_simple_job simple;
    int64_t shares, share_channels;
} pool_job;

static void pool_line(void *argument, int64_t task, int thread) {
    (void)thread;
    const pool_job *whole = argument;
    const om_simple_job *job = &whole->simple;
    int64_t line = task / whole->shares;
    int64_t first = task % whole->shares * whole->share_channels;
    const om_op *op = job->node->op;
    om_conv_source in = source_of(job->node);
    int64_t height = job->node->out->shape.dims[OM_H];
    int64_t width = job->node->out->shape.dims[OM_W];
    int64_t y = line % height;
    const float *images = job->operands->in[op == &om_op_max_pool2d_pick ? OM_POOL_IMAGE : 0];
    const float *image = images + line / height * in.height * in.width * in.channels + first;
    om_tap_range down = om_taps_within(&in.y, y, 0, in.height);
    for (int64_t x = 0; x < width; x++) {
        om_taps taps = om_taps_of(&in, image, down, om_taps_within(&in.x, x, 0, in.width));
        float *out = job->operands->out + (line * width + x) * in.channels + first;
        taps.channels = om_min(whole->share_channels, in.channels - first);
        if (op == &om_op_max_pool2d) {
            job->kernels->max_pool(&taps, out);
        } else if (op == &om_op_avg_pool2d) {
            job->kernels->avg_pool(&taps, divisor_of(job->node->attrs, y, x), out);
        } else if (taps.rows && taps.columns) {
            job->kernels->pooling.pick(
                &taps, job->operands->in[OM_POOL_SEED] + (taps.first - images), out);
        } else {
            memset(out, 0, (size_t)taps.channels * sizeof *out);
        }
    }
}

static void run_pool(const om_step *step, const om_operands *operands) {
    const int64_t *dims = step->node->out->shape.dims;
    int64_t lines = dims[OM_N] * dims[OM_H];
    int64_t worthwhile = om_shape_count(&step->node->in[0]->shape) / OM_TASK_FLOATS;
    int64_t wanted = om_max(1, om_min(step->threads, worthwhile) / lines);
    pool_job job = {.simple = om_simple_job_of(step, operands),
                    .share_channels = om_round_up(om_ceil_div(dims[OM_C], wanted), OM_LINE_FLOATS)};
    job.shares = om_ceil_div(dims[OM_C], job.share_channels);
    om_parallel(step->threads, lines * job.shares, pool_line, &job);
}

/* Windows overlap, so a task of the transposes owns a band of one image's lines, and visits every
 * window that reaches into it. Each element then sums its windows in order, however bands are cut.
 */
typedef struct unpool_job {
    om_simple_job simple;
    om_conv_source in;
    int64_t reach; /* From a window's first line to its last. */
    int64_t bands;
} unpool_job;

/* Adds the seed's line y to the lines [top, bottom) of image n. */
static void unpool_line(const unpool_job *job, int64_t n, int64_t y, int64_t top, int64_t bottom) {
    const om_node *node = job->simple.node;
    const om_operands *operands = job->simple.operands;
    const om_pool_kernels *kernels = &job->simple.kernels->pooling;
    const om_conv_source *in = &job->in;
    const int64_t *pooled = node->in[OM_POOL_SEED]->shape.dims;
    bool to_maxima = node->op == &om_op_max_pool2d_scatter;
    const float *images = to_maxima ? operands->in[OM_POOL_IMAGE] : operands->out;
    const float *image = images + n * in->height * in->width * in->channels;
    om_tap_range down = om_taps_within(&in->y, y, 0, in->height);
    om_tap_range owned = om_taps_within(&in->y, y, top, bottom);
    /* The lines that the next windows add are fetched meanwhile, a share with each window. */
    int64_t next = om_min(bottom, down.origin + job->reach + 1);
    int64_t ahead = (n * in->height + next) * in->width * in->channels;
    int64_t ahead_end = ahead + om_min(in->y.stride, bottom - next) * in->width * in->channels;
    int64_t share = om_ceil_div(ahead_end - ahead, om_max(1, pooled[OM_W]));
    for (int64_t x = 0; owned.end > owned.first && x < pooled[OM_W]; x++) {
        om_taps taps = om_taps_of(in, image, down, om_taps_within(&in->x, x, 0, in->width));
        if (taps.columns == 0) {
            continue;
        }
        for (int64_t end = om_min(ahead_end, ahead + share); ahead < end; ahead += OM_LINE_FLOATS) {
            __builtin_prefetch(images + ahead);
            __builtin_prefetch(operands->out + ahead);
        }
        const float *seed =
            operands->in[OM_POOL_SEED] + ((n * pooled[OM_H] + y) * pooled[OM_W] + x) * in->channels;
        int64_t skipped = owned.first - down.first;
        float *out = operands->out + (taps.first - images) + skipped * taps.row_stride;
        if (to_maxima) {
            kernels->scatter(&taps, seed, skipped, owned.end - down.first, out);
        } else {
            kernels->spread(&taps, seed, 1 / divisor_of(node->attrs, y, x), owned.end - owned.first,
                            out);
        }
    }
}

static void unpool_band(void *argument, int64_t task, int thread) {
    (void)thread;
    const unpool_job *job = argument;
    const om_conv_source *in = &job->in;
    int64_t n = task / job->bands;
    int64_t top = task % job->bands * in->height / job->bands;
    int64_t bottom = (task % job->bands + 1) * in->height / job->bands;
    int64_t line_floats = in->width * in->channels;
    float *image = job->simple.operands->out + n * in->height * line_floats;
    int64_t end = om_min(job->simple.node->in[OM_POOL_SEED]->shape.dims[OM_H],
                         om_ceil_div(bottom + in->y.pad_before, in->y.stride));
    int64_t y = om_ceil_div(om_max(0, top + in->y.pad_before - job->reach), in->y.stride);
    /* Lines are cleared as the windows come to them, so that they are still in cache. */
    for (int64_t cleared = top; y < end || cleared < bottom; y++) {
        int64_t reached = y * in->y.stride - in->y.pad_before + job->reach + 1;
        int64_t lines = (y < end ? om_min(reached, bottom) : bottom) - cleared;
        memset(image + cleared * line_floats, 0, (size_t)(lines * line_floats) * sizeof *image);
        cleared += lines;
        if (y < end) {
            unpool_line(job, n, y, top, bottom);
        }
    }
}

static void run_unpool(const om_step *step, const om_operands *operands) {
    enum { TASKS_PER_THREAD = 8, LEAST_WINDOWS_PER_BAND = 4 };
    unpool_job job = {.simple = om_simple_job_of(step, operands), .in = source_of(step->node)};
    int64_t images = step->node->out->shape.dims[OM_N];
    job.reach = (job.in.y.size - 1) * job.in.y.dilation;
    job.bands = om_min(om_ceil_div((int64_t)step->threads * TASKS_PER_THREAD, images),
                       om_ceil_div(job.in.height, LEAST_WINDOWS_PER_BAND * (job.reach + 1)));
    om_parallel(step->threads, images * job.bands, unpool_band, &job);
}

static om_status prepare_pool(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, step->node->op->name, run_pool, step);
}

static om_status prepare_spread(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, step->node->op->name, run_unpool, step);
}

static om_status prepare_scatter(const om_cpu_settings *settings, om_step *step) {
    om_conv_source in = source_of(step->node);
    if (om_min(in.y.size, in.height) * om_min(in.x.size, in.width) > INT32_MAX) {
        return OM_FAIL(OM_ERROR_LIMIT, "the window is past the limit of 2^31 - 1 elements");
    }
    return prepare_spread(settings, step);
}

const om_step_entry om_pool_steps[] = {
    {&om_op_max_pool2d, prepare_pool},
    {&om_op_max_pool2d_pick, prepare_pool},
    {&om_op_max_pool2d_scatter, prepare_scatter},
    {&om_op_avg_pool2d, prepare_pool},
    {&om_op_avg_pool2d_spread, prepare_spread},
    {0},
};
