#include "group/buckets.h"

#include "core/arithmetic.h"
#include "core/memory.h"

/* The first layers' gradients come last, with no work left to hide behind. So the buckets start
 * small, and double. */
enum { FIRST_FLOATS = 1 << 17, MOST_FLOATS = 1 << 21, ALIGNMENT = OM_CACHE_LINE / sizeof(float) };

enum { OWN, SUMS };

static size_t room_for(const om_tensor *tensor) {
    return om_align(om_tensor_count(tensor), ALIGNMENT);
}

static om_status cut(om_buckets *self, om_tensor *const *parameters) {
    size_t limit = FIRST_FLOATS;
    for (int i = 0; i < self->count; i++) {
        om_bucket *last = &self->items[self->item_count - (self->item_count > 0)];
        if (!self->item_count || last->count >= limit) {
            limit = self->item_count ? (size_t)om_min(2 * (int64_t)limit, MOST_FLOATS) : limit;
            last = &self->items[self->item_count++];
            last->first = self->length;
        }
        last->tensors += om_tensor_count(parameters[i]) > 0;
        last->count += room_for(parameters[i]);
        self->length += room_for(parameters[i]);
        if (last->count > INT32_MAX) {
            return OM_FAIL(OM_ERROR_LIMIT, "MPI cannot sum a parameter of 2^31 elements or more");
        }
    }
    return OM_OK;
}

static om_status make_views(om_buckets *self, om_tensor *const *parameters, float *floats,
                            om_tensor **views) {
    for (int i = 0; i < self->count; i++) {
        const om_shape *shape = &parameters[i]->shape;
        OM_TRY(om_tensor_create(shape->rank, shape->dims, OM_TENSOR(.data = floats), &views[i]));
        floats += room_for(parameters[i]);
    }
    return OM_OK;
}

static size_t bytes_of(const om_buckets *self) {
    return self->length * sizeof(float);
}

om_status om_buckets_open(om_group *group, int count, om_tensor *const *parameters, bool bf16,
                          om_buckets *self) {
    self->group = group;
    self->own = om_alloc(2 * (size_t)count, sizeof(om_tensor *));
    self->items = om_alloc((size_t)count, sizeof *self->items);
    if (!self->own || !self->items) {
        return OM_ERROR_MEMORY;
    }
    self->count = count;
    self->sums = self->own + count;
    OM_TRY(cut(self, parameters));
    /* Open MPI sums in place only by a tree, which sends far more than its other algorithms. */
    bool sends = !om_group_is_alone(group);
    self->floats[OWN] = om_buffer_alloc(bytes_of(self));
    self->floats[SUMS] = sends && !bf16 ? om_buffer_alloc(bytes_of(self)) : self->floats[OWN];
    self->halves = sends && bf16 ? om_buffer_alloc(bytes_of(self)) : NULL;
    if (!self->floats[OWN] || !self->floats[SUMS] || (sends && bf16 && !self->halves)) {
        return OM_ERROR_MEMORY;
    }
    OM_TRY(make_views(self, parameters, self->floats[OWN], self->own));
    return make_views(self, parameters, self->floats[SUMS], self->sums);
}

void om_buckets_close(om_buckets *self) {
    for (int i = 0; i < 2 * self->count; i++) {
        om_tensor_release(self->own[i]);
    }
    if (self->started == self->finished) { /* Or MPI may still write to them. */
        om_buffer_free(self->floats[SUMS] == self->floats[OWN] ? NULL : self->floats[SUMS],
                       bytes_of(self));
        om_buffer_free(self->floats[OWN], bytes_of(self));
        om_buffer_free(self->halves, bytes_of(self));
    }
    om_free(self->items);
    om_free(self->own);
}

void om_buckets_arm(om_buckets *self) {
    self->armed = !om_group_is_alone(self->group);
    self->started = self->finished = 0;
    for (int i = 0; i < self->item_count; i++) {
        self->items[i].written = 0;
    }
}

static om_bucket *in_turn(const om_buckets *self, int turn) {
    return &self->items[self->item_count - 1 - turn];
}

static om_status start_next(om_buckets *self) {
    om_bucket *bucket = in_turn(self, self->started++);
    const float *own = self->floats[OWN] + bucket->first;
    const void *from = own;
    void *to = self->floats[SUMS] + bucket->first;
    if (self->halves) {
        uint16_t *halves = self->halves + bucket->first;
        for (size_t i = 0; i < bucket->count; i++) {
            halves[i] = om_to_wire(own[i]);
        }
        from = halves;
        to = halves + self->length;
    }
    om_group *group = self->group;
    group->started++;
    om_wire_type type = self->halves ? OM_WIRE_TYPE_BF16 : OM_WIRE_TYPE_F32;
    return om_group_accept(group, group->mpi->sum(OM_GRADIENT_CHANNEL, type, from, to,
                                                  (int)bucket->count, &bucket->request));
}

static void finish_next(om_buckets *self) {
    const om_bucket *bucket = in_turn(self, self->finished++);
    if (self->halves) {
        const uint16_t *halves = self->halves + self->length + bucket->first;
        float *sums = self->floats[SUMS] + bucket->first;
        for (size_t i = 0; i < bucket->count; i++) {
            sums[i] = om_from_wire(halves[i]);
        }
    }
}

/* MPI moves data only inside its calls. */
static om_status make_progress(om_buckets *self) {
    bool done = true;
    while (done && self->finished < self->started) {
        om_request *request = &in_turn(self, self->finished)->request;
        OM_TRY(om_group_accept(self->group, self->group->mpi->test(request, &done)));
        if (done) {
            finish_next(self);
        }
    }
    return om_group_poll(self->group);
}

om_status om_buckets_watch(void *buckets, const om_tensor *written) {
    om_buckets *self = buckets;
    if (!self->armed || !written) {
        return make_progress(self);
    }
    size_t at = ((uintptr_t)written->data - (uintptr_t)self->floats[OWN]) / sizeof(float);
    for (om_bucket *each = self->items; each < self->items + self->item_count; each++) {
        each->written += at - each->first < each->count && om_tensor_count(written) > 0;
    }
    /* In one order on every rank, whatever order its own plan writes them in. */
    while (self->started < self->item_count &&
           in_turn(self, self->started)->written == in_turn(self, self->started)->tensors) {
        OM_TRY(start_next(self));
    }
    return OM_OK;
}

om_status om_buckets_finish(om_buckets *self) {
    while (self->armed && self->started < self->item_count) {
        OM_TRY(start_next(self));
    }
    while (self->finished < self->started) {
        OM_TRY(om_group_wait(self->group, &in_turn(self, self->finished)->request));
        finish_next(self);
    }
    self->armed = false;
    return OM_OK;
}
