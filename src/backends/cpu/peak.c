/* Measuring this machine's arithmetic peak, which profiles are read against. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/isa.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/pool.h"

#include <math.h>

enum { ROUNDS = 1 << 18, MEASURE_MS = 100 };

static void burn(void *job, int64_t task, int thread) {
    (void)task;
    (void)thread;
    const om_cpu_kernels *kernels = job;
    kernels->multiply_adds(ROUNDS, 0.5F);
}

om_status om_cpu_measure_peak(int threads, double *gflops) {
    const om_cpu_settings *settings = NULL;
    OM_TRY(om_cpu_select(&settings));
    double flops = 2.0 * ROUNDS * OM_TILE_ROWS * settings->kernels->panel * threads;
    double fastest_ms = INFINITY;
    double start = om_now_ms();
    for (double end = start + MEASURE_MS; start < end;) {
        om_parallel(threads, threads, burn, (void *)settings->kernels);
        double now = om_now_ms();
        fastest_ms = fmin(fastest_ms, now - start);
        start = now;
    }
    *gflops = flops / fastest_ms * 1e-6;
    return OM_OK;
}
