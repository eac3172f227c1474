/* Finding the launcher, loading the module, and ending MPI. */
#include "core/arithmetic.h"
#include "core/cores.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/tensor.h"
#include "group/group.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

OM_ENDS_WITH(om_group_options, user);

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

/* From what Open MPI, MPICH and Slurm set. mpirun comes first, as it may itself run under Slurm. */
static om_status count_launched(long *ranks) {
    const char *setting = getenv("OMMAT_MPI");
    bool is_set = setting && *setting;
    if (is_set && strcmp(setting, "on") != 0) {
        return strcmp(setting, "off") == 0
                   ? OM_OK
                   : OM_FAIL(OM_ERROR_ARGUMENT, "OMMAT_MPI is on or off, not \"%s\"", setting);
    }
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    count = count ? count : getenv("PMI_SIZE");
    bool can_start = count || is_set || getenv("PMIX_RANK") || getenv("PMI_RANK");
    count = count ? count : getenv("SLURM_STEP_NUM_TASKS");
    *ranks = count ? strtol(count, NULL, 10) : 1;
    return *ranks <= 1 || can_start /* If not, Open MPI would abort. */
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED,
                         "srun started %ld ranks without MPI: give it --mpi=pmix. OMMAT_MPI=off "
                         "runs each by itself, and OMMAT_MPI=on starts MPI all the same",
                         *ranks);
}

static om_status load_module(long ranks, const om_mpi **mpi) {
    const char *file = secure_getenv("OMMAT_MPI_MODULE");
    /* Some builds of MPI open plugins that look for its symbols globally. */
    void *module = dlopen(file && *file ? file : "libommat-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    *mpi = module ? dlsym(module, NAME_OF(OM_MPI_ENTRY)) : NULL;
    return *mpi ? OM_OK
                : OM_FAIL(OM_ERROR_UNSUPPORTED,
                          "this is one of %ld ranks, but ommat's MPI module cannot be loaded: %s. "
                          "Install Open MPI (and for a build from source its headers, and build "
                          "again), or build the module for your MPI and name it in "
                          "OMMAT_MPI_MODULE; OMMAT_MPI=off runs each rank by itself",
                          ranks, dlerror());
}

/* Ranks that a launcher binds to the same cores, or to none, have the same first one. */
static int first_core(void) {
    cpu_set_t cores[OM_CPU_SETS];
    bool known = sched_getaffinity(0, sizeof cores, cores) == 0;
    int core = 0;
    while (known && !CPU_ISSET_S((size_t)core, sizeof cores, cores)) {
        core++;
    }
    return core;
}

static om_status start(om_group *group, long ranks) {
    const om_mpi *mpi = NULL;
    OM_TRY(load_module(ranks, &mpi));
    om_group_info *info = &group->info;
    int32_t neighbours = 1;
    const char *failure = mpi->start(first_core(), &info->rank, &info->ranks, &neighbours);
    if (failure) {
        return OM_FAIL(OM_ERROR_NETWORK, "MPI did not start: %s", failure);
    }
    if (info->ranks != ranks) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "the launcher started %ld ranks, but MPI sees %d: use the mpirun of the MPI "
                       "that the module was built for, or srun --mpi=pmix",
                       ranks, info->ranks);
    }
    info->threads = (int32_t)om_max(om_default_threads() / neighbours, 1);
    group->mpi = mpi;
    group->thread = gettid();
    group->left.started = INT64_MAX;
    group->staging = om_buffer_alloc(2 * (size_t)OM_STAGING_BYTES);
    return group->staging ? om_tensor_new(&(om_shape){0}, OM_NCHW, &group->turn) : OM_ERROR_MEMORY;
}

om_status om_group_join(const om_group_options *options, om_group **group) {
    if (!group) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_group_join: group is NULL");
    }
    *group = NULL;
    om_group_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    long ranks = 1;
    OM_TRY(count_launched(&ranks));
    /* It is never freed, so a function that outlives it gets an error. */
    static om_group job;
    static atomic_bool joined;
    if (ranks > 1 && atomic_exchange(&joined, true)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a process can join its job only once");
    }
    om_group *made = ranks > 1 ? &job : om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    *made = (om_group){.info = {.ranks = 1, .threads = om_default_threads()}, .options = read};
    OM_TRY(ranks > 1 ? start(made, ranks) : OM_OK);
    *group = made;
    return OM_OK;
}

om_status om_group_leave(om_group *group, const char *failure) {
    if (failure) {
        om_group_fail(group, failure);
    }
    if (om_group_is_alone(group)) {
        om_free(group);
        return failure ? OM_ERROR_ARGUMENT : OM_OK;
    }
    OM_TRY(om_group_part(group));
    om_buffer_free(group->staging, 2 * (size_t)OM_STAGING_BYTES);
    const char *trouble = group->mpi->finish();
    group->thread = 0;
    return trouble ? OM_FAIL(OM_ERROR_NETWORK, "MPI did not end: %s", trouble) : OM_OK;
}

const om_group_info *om_group_describe(const om_group *group) {
    static _Thread_local om_group_info alone = {.ranks = 1};
    if (!group) {
        alone.threads = om_default_threads();
    }
    return group ? &group->info : &alone;
}
