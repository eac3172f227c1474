/* Running a program: its ports go to the GPU and back on each run. */
#include "backends/vulkan/program.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"

#include <math.h>

static bool travels(const om_vk_port *port, bool back) {
    return !port->is_constant && (back ? port->is_written : port->is_read);
}

static void record_range(const om_program *program, om_vk_recording *recording, size_t first,
                         size_t end, bool back) {
    VkBuffer buffers[] = {program->staging.handle, program->buffers[OM_VK_CHANGING].handle};
    size_t offsets[] = {first - program->placement.first_port, first};
    om_vk_record_copy(recording, buffers[back], buffers[!back],
                      (VkBufferCopy){offsets[back], offsets[!back], end - first});
}

/* Neighbours travel together. */
static void record_ports(const om_program *program, om_vk_recording *recording, bool back) {
    const om_vk_placement *placement = &program->placement;
    size_t first = 0;
    size_t end = 0;
    for (const om_vk_port *port = placement->ports; port < placement->ports + placement->port_count;
         port++) {
        if (travels(port, back)) {
            if (port->place.offset != end) {
                record_range(program, recording, first, end, back);
                first = port->place.offset;
            }
            end = port->place.offset + om_align(port->bytes, OM_VK_ALIGNMENT);
        }
    }
    record_range(program, recording, first, end, back);
    if (back) {
        record_range(program, recording, placement->first_report, placement->bytes[OM_VK_CHANGING],
                     true);
    }
    om_vk_record_barrier(recording);
}

static om_status create_queries(om_program *program) {
    om_vk_gpu *gpu = program->gpu;
    if (!gpu->timestamp_bits) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "%s cannot time its shaders", gpu->info.name);
    }
    VkQueryPoolCreateInfo create = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = (uint32_t)program->launch_count + 1};
    VkQueryPool queries = VK_NULL_HANDLE;
    OM_TRY(om_vk_status(gpu->vk.vkCreateQueryPool(gpu->device, &create, NULL, &queries), "timing"));
    program->queries = queries;
    return OM_OK;
}

static om_status record(om_program *program, bool timed, int repeats) {
    OM_TRY(timed && !program->queries ? create_queries(program) : OM_OK);
    om_vk_recording *recording = om_vk_recording_begin(program->gpu);
    if (!recording) {
        return OM_ERROR_MEMORY;
    }
    record_ports(program, recording, false);
    if (timed) {
        om_vk_record_query_reset(recording, program->queries, (uint32_t)program->launch_count + 1);
        om_vk_record_timestamp(recording, program->queries, 0);
    }
    for (int i = 0; i < program->launch_count * repeats; i++) {
        om_vk_record_launch(recording, &program->launches[i % program->launch_count]);
        if (timed) {
            om_vk_record_timestamp(recording, program->queries, (uint32_t)i + 1);
        }
    }
    om_vk_record_barrier(recording);
    record_ports(program, recording, true);
    om_status status = om_vk_recording_end(recording);
    om_vk_recording_destroy(status == OM_OK ? program->recordings[timed] : recording);
    program->recordings[timed] = status == OM_OK ? recording : program->recordings[timed];
    return status;
}

static om_status execute(om_program *program, bool timed) {
    OM_TRY(program->recordings[timed] ? OM_OK : record(program, timed, 1));
    const om_vk_recording *recording = program->recordings[timed];
    return om_vk_execute(program->gpu, recording->buffers, recording->count, program->fence);
}

static char *staged(const om_program *program, om_vk_place place) {
    return program->staging.mapped + place.offset - program->placement.first_port;
}

typedef struct transfer {
    const om_program *program;
    om_tensor *const *inputs, *const *outputs;
    bool back;
    int64_t parts;
} transfer;

/* A task copies its part of every port. */
static void copy_part(void *job, int64_t part, int thread) {
    (void)thread;
    const transfer *own = job;
    const om_vk_placement *placement = &own->program->placement;
    for (const om_vk_port *port = placement->ports; port < placement->ports + placement->port_count;
         port++) {
        size_t share = om_align(port->bytes / (size_t)own->parts + 1, 4096);
        size_t first = (size_t)part * share;
        if (travels(port, own->back) && first < port->bytes) {
            char *sides[] = {om_address_data(&port->address, own->inputs, own->outputs),
                             staged(own->program, port->place)};
            memcpy(sides[!own->back] + first, sides[own->back] + first,
                   port->bytes - first < share ? port->bytes - first : share);
        }
    }
}

static void copy_ports(transfer job) {
    enum { LEAST_BYTES = 1 << 20 };
    const om_program *program = job.program;
    int threads = program->work_count ? program->works[0]->threads : 1;
    size_t bytes = program->placement.first_report - program->placement.first_port;
    job.parts = om_min(threads, (int64_t)bytes / LEAST_BYTES + 1);
    om_parallel((int)job.parts, job.parts, copy_part, &job);
}

static om_status read_timeline(const om_program *program, om_timeline *timeline) {
    om_vk_gpu *gpu = program->gpu;
    size_t count = (size_t)program->launch_count;
    uint64_t *ticks = om_alloc(count + 1, sizeof *ticks);
    timeline->items = om_alloc(count, sizeof *timeline->items);
    om_status status = OM_ERROR_MEMORY;
    if (ticks && timeline->items) {
        status = om_vk_status(
            gpu->vk.vkGetQueryPoolResults(gpu->device, program->queries, 0, (uint32_t)count + 1,
                                          (count + 1) * sizeof *ticks, ticks, sizeof *ticks,
                                          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "timing");
    }
    uint64_t valid = UINT64_MAX >> (64 - gpu->timestamp_bits);
    double tick_ms = 1e-6 * gpu->properties.limits.timestampPeriod;
    for (size_t i = 0; status == OM_OK && i < count; i++) {
        const om_vk_dispatch *dispatch = program->launches[i].dispatch;
        timeline->items[timeline->count++] =
            (om_interval){.node = program->launches[i].node,
                          .kernel = dispatch->name,
                          .kind = dispatch->kind,
                          .flops = dispatch->flops,
                          .start_ms = tick_ms * (double)((ticks[i] - ticks[0]) & valid),
                          .ms = tick_ms * (double)((ticks[i + 1] - ticks[i]) & valid)};
    }
    om_free(ticks);
    return status;
}

static om_status run_locked(om_program *program, transfer job, om_timeline *timeline) {
    copy_ports(job);
    OM_TRY(execute(program, timeline != NULL));
    for (int i = 0; i < program->work_count; i++) {
        const om_vk_work *work = program->works[i];
        OM_TRY(work->check
                   ? work->check(work->node,
                                 staged(program, program->placement.spaces[i][OM_VK_REPORT]))
                   : OM_OK);
    }
    OM_TRY(timeline ? read_timeline(program, timeline) : OM_OK);
    job.back = true;
    copy_ports(job);
    return OM_OK;
}

om_status om_vk_run(om_program *program, om_tensor *const *inputs, om_tensor *const *outputs,
                    om_timeline *timeline) {
    OM_TRY(om_vk_check_process());
    pthread_mutex_lock(&program->lock);
    om_status status = run_locked(
        program, (transfer){.program = program, .inputs = inputs, .outputs = outputs}, timeline);
    pthread_mutex_unlock(&program->lock);
    return status;
}

static om_status time_once(om_program *program, double *least_ms) {
    double start = om_now_ms();
    OM_TRY(execute(program, false));
    *least_ms = fmin(*least_ms, om_now_ms() - start);
    return OM_OK;
}

/* A short one is repeated, until the wait for the fence hardly counts. */
om_status om_vk_time(om_program *program, double *ms) {
    const double enough_ms = 1;
    *ms = INFINITY;
    OM_TRY(time_once(program, ms));
    OM_TRY(time_once(program, ms));
    if (*ms < enough_ms) {
        int repeats = *ms < enough_ms / 4 ? 32 : 8;
        *ms = INFINITY;
        OM_TRY(record(program, false, repeats));
        OM_TRY(time_once(program, ms));
        OM_TRY(time_once(program, ms));
        *ms /= repeats;
    }
    return OM_OK;
}
