#include "runtime/plan_cache.h"

#include "core/error.h"
#include "core/memory.h"

typedef struct om_cached_plan {
    om_plan plan;
    atomic_int references; /* The cache's, and one for each lease. */
} om_cached_plan;

typedef struct om_workspace {
    void *memory;
    size_t bytes;
    struct om_workspace *next;
} om_workspace;

void om_plan_cache_init(om_plan_cache *cache, om_compile_fn *compile, void *user) {
    *cache = (om_plan_cache){.compile = compile, .user = user};
    pthread_mutex_init(&cache->compile_lock, NULL);
    pthread_mutex_init(&cache->lock, NULL);
}

static void release_plan(om_plan_cache *cache, om_cached_plan *entry) {
    if (entry && atomic_fetch_sub(&entry->references, 1) == 1) {
        pthread_mutex_lock(&cache->compile_lock);
        om_plan_free(&entry->plan);
        pthread_mutex_unlock(&cache->compile_lock);
        om_free(entry);
    }
}

static void free_workspace(om_workspace *workspace) {
    if (workspace) {
        om_buffer_free(workspace->memory, workspace->bytes);
        om_free(workspace);
    }
}

/* Frees the idle workspaces that are larger than any cached plan needs. The caller holds lock. */
static void trim_workspaces(om_plan_cache *cache) {
    om_workspace **link = &cache->idle;
    while (*link) {
        om_workspace *workspace = *link;
        bool needed = false;
        for (int i = 0; i < OM_CACHED_PLANS && cache->plans[i]; i++) {
            needed = needed || cache->plans[i]->plan.workspace_bytes >= workspace->bytes;
        }
        if (needed) {
            link = &workspace->next;
        } else {
            *link = workspace->next;
            free_workspace(workspace);
        }
    }
}

void om_plan_cache_free(om_plan_cache *cache) {
    for (int i = 0; i < OM_CACHED_PLANS; i++) {
        release_plan(cache, cache->plans[i]);
        cache->plans[i] = NULL;
    }
    trim_workspaces(cache);
    pthread_mutex_destroy(&cache->compile_lock);
    pthread_mutex_destroy(&cache->lock);
}

static bool fits(const om_plan *plan, const om_signature *signature) {
    const om_graph *graph = &plan->graph;
    bool same = plan->is_share == signature->is_share;
    for (int i = 0; same && i < graph->input_count; i++) {
        const om_tensor *input = signature->inputs[i];
        same = om_shape_equal(&graph->inputs[i]->shape, &input->shape) &&
               graph->inputs[i]->dtype == input->dtype && graph->inputs[i]->layout == input->layout;
    }
    for (int i = 0; same && i < graph->output_count && !graph->outputs[i].replaces; i++) {
        om_layout layout = graph->outputs[i].layout;
        same = layout == OM_ANY_LAYOUT || layout == om_wanted_layout(signature, i);
    }
    return same && !om_plan_is_stale(plan);
}

static bool holds_device_memory(const om_plan *plan) {
    return plan->program != NULL;
}

/* Returns whether there were any. */
static bool drop_plans(om_plan_cache *cache, bool (*is_unwanted)(const om_plan *plan)) {
    om_cached_plan *unwanted[OM_CACHED_PLANS] = {0};
    pthread_mutex_lock(&cache->lock);
    for (int i = 0, kept = 0; i < OM_CACHED_PLANS && cache->plans[i]; i++) {
        om_cached_plan *entry = cache->plans[i];
        cache->plans[i] = NULL;
        *(is_unwanted(&entry->plan) ? &unwanted[i] : &cache->plans[kept++]) = entry;
    }
    pthread_mutex_unlock(&cache->lock);
    bool dropped = false;
    for (int i = 0; i < OM_CACHED_PLANS; i++) {
        dropped = dropped || unwanted[i];
        release_plan(cache, unwanted[i]);
    }
    return dropped;
}

/* Overwrites position, and takes a reference for a lease. The caller holds lock. */
static void put_first(om_plan_cache *cache, int position, om_cached_plan *entry) {
    for (int i = position; i > 0; i--) {
        cache->plans[i] = cache->plans[i - 1];
    }
    cache->plans[0] = entry;
    atomic_fetch_add(&entry->references, 1);
}

static om_cached_plan *find(om_plan_cache *cache, const om_signature *signature) {
    om_cached_plan *found = NULL;
    pthread_mutex_lock(&cache->lock);
    for (int i = 0; !found && i < OM_CACHED_PLANS && cache->plans[i]; i++) {
        if (fits(&cache->plans[i]->plan, signature)) {
            found = cache->plans[i];
            put_first(cache, i, found);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

/* The caller holds compile_lock, and releases *evicted once it no longer does. */
static om_status add(om_plan_cache *cache, const om_signature *signature, om_cached_plan **added,
                     om_cached_plan **evicted) {
    om_cached_plan *entry = om_alloc(1, sizeof *entry);
    if (!entry) {
        return OM_ERROR_MEMORY;
    }
    om_status status = cache->compile(cache->user, signature, &cache->weights, &entry->plan);
    if (status != OM_OK) {
        om_plan_free(&entry->plan);
        om_free(entry);
        return status;
    }
    atomic_init(&entry->references, 1);
    pthread_mutex_lock(&cache->lock);
    *evicted = cache->plans[OM_CACHED_PLANS - 1];
    put_first(cache, OM_CACHED_PLANS - 1, entry);
    trim_workspaces(cache);
    pthread_mutex_unlock(&cache->lock);
    *added = entry;
    return OM_OK;
}

static om_status find_or_add(om_plan_cache *cache, const om_signature *signature,
                             om_cached_plan **entry) {
    *entry = find(cache, signature);
    if (*entry) {
        return OM_OK;
    }
    drop_plans(cache, om_plan_is_stale); /* Their packed weights go before new ones are made. */
    om_cached_plan *evicted = NULL;
    pthread_mutex_lock(&cache->compile_lock);
    *entry = find(cache, signature); /* Another thread may have compiled it meanwhile. */
    om_status status = *entry ? OM_OK : add(cache, signature, entry, &evicted);
    pthread_mutex_unlock(&cache->compile_lock);
    release_plan(cache, evicted);
    return status;
}

static om_workspace *take_workspace(om_plan_cache *cache, size_t bytes) {
    pthread_mutex_lock(&cache->lock);
    om_workspace *workspace = cache->idle;
    cache->idle = workspace ? workspace->next : NULL;
    pthread_mutex_unlock(&cache->lock);
    if (workspace && workspace->bytes >= bytes) {
        return workspace;
    }
    free_workspace(workspace);
    workspace = om_alloc(1, sizeof *workspace);
    void *memory = workspace ? om_buffer_alloc(bytes) : NULL;
    if (!memory) {
        om_free(workspace);
        return NULL;
    }
    *workspace = (om_workspace){.memory = memory, .bytes = bytes};
    return workspace;
}

om_status om_plan_cache_lease(om_plan_cache *cache, const om_signature *signature,
                              om_lease *lease) {
    om_cached_plan *entry = NULL;
    om_status status = find_or_add(cache, signature, &entry);
    if (status == OM_ERROR_MEMORY && drop_plans(cache, holds_device_memory)) {
        status = find_or_add(cache, signature, &entry);
    }
    OM_TRY(status);
    om_workspace *workspace = take_workspace(cache, entry->plan.workspace_bytes);
    if (!workspace) {
        release_plan(cache, entry);
        return OM_ERROR_MEMORY;
    }
    *lease = (om_lease){&entry->plan, workspace->memory, entry, workspace};
    return OM_OK;
}

void om_plan_cache_return(om_plan_cache *cache, const om_lease *lease) {
    pthread_mutex_lock(&cache->lock);
    lease->workspace->next = cache->idle;
    cache->idle = lease->workspace;
    pthread_mutex_unlock(&cache->lock);
    release_plan(cache, lease->entry);
}
