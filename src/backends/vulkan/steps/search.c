#include "backends/vulkan/steps/search.h"

#include "backends/vulkan/memo.h"
#include "backends/vulkan/program.h"
#include "core/clock.h"
#include "core/error.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CANDIDATES = OM_VK_TILES * OM_VK_SPREADS * 4, MOST_TIMED = 28 };

typedef struct candidate {
    om_vk_choice choice;
    om_vk_work work;
    uint64_t hash;
} candidate;

typedef struct field {
    candidate items[MOST_CANDIDATES];
    int count;
} field;

static uint64_t hash_of(const om_vk_work *work) {
    uint64_t hash = 0;
    for (const om_vk_dispatch *at = work->dispatches; at < work->dispatches + work->count; at++) {
        hash = om_vk_hash(hash + at->shader->bytes + at->once, at->constants, sizeof at->constants);
        hash = om_vk_hash(hash, at->arguments, sizeof at->arguments);
    }
    return hash;
}

static int by_estimate(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->choice.accelerated != b->choice.accelerated) {
        return b->choice.accelerated - a->choice.accelerated;
    }
    return a->work.estimate != b->work.estimate ? (a->work.estimate > b->work.estimate ? 1 : -1)
                                                : memcmp(&a->choice, &b->choice, sizeof a->choice);
}

/* Leaves out repeats, and those that the device cannot run. */
static om_status enter(const om_vk_work *like, const om_vk_family *family, om_vk_choice choice,
                       field *all) {
    candidate *next = &all->items[all->count];
    *next = (candidate){choice, .work = {.gpu = like->gpu,
                                         .node = like->node,
                                         .precision = like->precision,
                                         .threads = like->threads,
                                         .is_trial = true}};
    family->build(&next->work, choice);
    next->hash = hash_of(&next->work);
    om_status status = next->work.status;
    bool is_new = status == OM_OK;
    for (int i = 0; i < all->count; i++) {
        is_new = is_new && all->items[i].hash != next->hash;
    }
    if (is_new) {
        all->count++;
    } else {
        om_vk_work_clear(&next->work);
    }
    return status;
}

static om_status list_candidates(const om_vk_work *like, const om_vk_family *family, field *all) {
    om_status status = OM_OK;
    for (int i = MOST_CANDIDATES - 1; i >= 0 && status != OM_ERROR_MEMORY; i--) {
        om_vk_choice choice = {(uint8_t)(OM_VK_TILES - 1 - i % OM_VK_TILES),
                               (uint8_t)(i / OM_VK_TILES % OM_VK_SPREADS),
                               (uint8_t)(i / OM_VK_TILES / OM_VK_SPREADS % 2),
                               (uint8_t)(i / OM_VK_TILES / OM_VK_SPREADS / 2)};
        if (choice.winograd <= family->has_winograd &&
            choice.accelerated <= family->has_acceleration) {
            status = enter(like, family, choice, all);
        }
    }
    qsort(all->items, (size_t)all->count, sizeof *all->items, by_estimate);
    return all->count && status != OM_ERROR_MEMORY ? OM_OK
                                                   : status; /* The last was the least demanding. */
}

static om_status is_trusted(const om_vk_work *like, const om_vk_family *family, om_vk_choice choice,
                            bool *trusted) {
    const char *op = family->sample_op->name;
    const uint8_t variant[] = {choice.tile, choice.winograd, choice.accelerated,
                               like->precision == OM_PRECISION_F16};
    uint64_t key = om_vk_hash(om_vk_hash(0, op, strlen(op)), variant, sizeof variant);
    uint64_t known = 0;
    if (om_vk_recall(like->gpu, key, &known)) {
        *trusted = known;
        return OM_OK;
    }
    om_status status = om_vk_gives_known_answer(like, family, choice, trusted);
    if (status == OM_OK) {
        om_vk_remember(like->gpu, key, *trusted);
    }
    bool was_refused = status == OM_ERROR_DEVICE && !like->gpu->is_lost; /* Another may compile. */
    return was_refused ? OM_OK : status;
}

static om_status time_candidate(candidate *own, double *ms) {
    om_program *program = NULL;
    om_status status =
        om_vk_link(own->work.gpu, (om_vk_work *[]){&own->work}, 1, NULL, 0, &program);
    status = status == OM_OK ? om_vk_time(program, ms) : status;
    om_vk_unlink(program);
    return status;
}

/* In the order of their estimates, for as long as is reasonable. The first is trusted. */
static om_status race(const om_vk_work *like, const om_vk_family *family, candidate *first,
                      int count, om_vk_choice *best) {
    const double most_ms = 400;
    om_vk_work *works[MOST_TIMED];
    int timed = 0;
    for (; timed < om_min(count, MOST_TIMED) &&
           first[timed].choice.accelerated == first->choice.accelerated;
         timed++) {
        works[timed] = &first[timed].work;
    }
    om_vk_pipeline **compiled = NULL; /* All at once, on every thread. */
    (void)om_vk_pipelines_acquire(like->gpu, works, timed, &compiled);
    om_status status = OM_OK;
    double least_ms = INFINITY;
    double spent_ms = 0;
    for (int i = 0; status == OM_OK && i < timed && spent_ms < most_ms; i++) {
        double start = om_now_ms();
        double ms = INFINITY;
        status = time_candidate(&first[i], &ms);
        bool wins = status == OM_OK && ms < least_ms;
        status =
            like->gpu->is_lost ? status : OM_OK; /* One that does not compile or fit just loses. */
        spent_ms += om_now_ms() - start;
        status = wins ? is_trusted(like, family, first[i].choice, &wins) : status;
        least_ms = wins ? ms : least_ms;
        *best = wins ? first[i].choice : *best;
    }
    om_vk_pipelines_release(like->gpu, compiled);
    return status;
}

static om_status choose(const om_vk_work *like, const om_vk_family *family, field *all,
                        om_vk_choice *best) {
    const double least_flops = 2e6;
    OM_TRY(list_candidates(like, family, all));
    if (like->gpu->forced) {
        *best = *like->gpu->forced;
        best->winograd &= family->has_winograd;
        best->accelerated &= family->has_acceleration;
        return OM_OK;
    }
    candidate *first = all->items;
    for (bool trusted = false; !trusted; first += !trusted) {
        if (first == all->items + all->count) {
            return OM_FAIL(
                OM_ERROR_DEVICE,
                "%s refuses, or gives wrong answers with, every shader for %s: try another driver",
                like->gpu->info.name, like->node->op->name);
        }
        OM_TRY(is_trusted(like, family, first->choice, &trusted));
    }
    *best = first->choice;
    if (!like->gpu->searches || like->node->op->flops(like->node) < least_flops) {
        return OM_OK;
    }
    uint64_t known = 0;
    if (om_vk_recall(like->gpu, first->hash, &known)) {
        for (int i = 0; i < all->count; i++) {
            *best = all->items[i].hash == known ? all->items[i].choice : *best;
        }
        return OM_OK;
    }
    OM_TRY(race(like, family, first, (int)(all->items + all->count - first), best));
    for (int i = 0; i < all->count; i++) {
        if (memcmp(&all->items[i].choice, best, sizeof *best) == 0) {
            om_vk_remember(like->gpu, first->hash, all->items[i].hash);
        }
    }
    return OM_OK;
}

void om_vk_add_best(om_vk_work *work, const om_vk_family *family) {
    field all = {.count = 0};
    om_vk_choice best = {0};
    work->status = work->status == OM_OK ? choose(work, family, &all, &best) : work->status;
    for (int i = 0; i < all.count; i++) {
        om_vk_work_clear(&all.items[i].work);
    }
    if (work->status == OM_OK) {
        family->build(work, best);
    }
}
