#include "backends/vulkan/placement.h"

#include "core/memory.h"

typedef struct use {
    const om_value *value;
    size_t bytes;
    bool is_read, is_written, is_steady; /* is_read: before it is written. */
    int port;
} use;

static void note(use *uses, int *count, const om_vk_dispatch *dispatch, const om_vk_region *region,
                 bool writes) {
    if (region->space != OM_VK_VALUE || region->bytes == 0) {
        return;
    }
    *count = (int)om_max(*count, region->value->index + 1);
    if (uses) {
        use *own = &uses[region->value->index];
        own->value = region->value;
        own->bytes = region->bytes;
        own->is_written = own->is_written || writes;
        own->is_read = own->is_read || !own->is_written;
        own->is_steady = own->is_steady || !dispatch->once;
    }
}

/* Returns how many there are. uses may be NULL. */
static int find_uses(om_vk_work *const *works, int work_count, use *uses) {
    int count = 0;
    for (int i = 0; i < work_count; i++) {
        for (int j = 0; j < works[i]->count; j++) {
            const om_vk_dispatch *dispatch = &works[i]->dispatches[j];
            for (int k = 0; k < dispatch->shader->inputs; k++) {
                note(uses, &count, dispatch, &dispatch->in[k], false);
            }
            for (int k = 0; k < dispatch->shader->outputs; k++) {
                note(uses, &count, dispatch, &dispatch->out[k], true);
            }
        }
    }
    return count;
}

static om_vk_place take(om_vk_placement *placement, om_vk_home home, size_t bytes) {
    om_vk_place place = {home, placement->bytes[home]};
    placement->bytes[home] += om_align(bytes, OM_VK_ALIGNMENT);
    return place;
}

/* A variable and what is assigned to it share one. */
static int port_for(om_vk_placement *placement, const om_address *address, const use *own) {
    om_vk_port fresh = {*address, .bytes = own->bytes, .is_constant = own->value->tensor != NULL};
    int index = address->kind == OM_IN_TENSOR ? 0 : placement->port_count;
    while (index < placement->port_count &&
           (placement->ports[index].address.tensor != address->tensor ||
            placement->ports[index].is_constant != fresh.is_constant)) {
        index++;
    }
    if (index == placement->port_count) {
        placement->ports[placement->port_count++] = fresh;
    }
    om_vk_port *port = &placement->ports[index];
    port->is_read = port->is_read || own->is_read;
    port->is_written = port->is_written || own->is_written;
    port->is_steady = port->is_steady || own->is_steady;
    return index;
}

static void place_values(om_vk_placement *placement, use *uses, int count,
                         const om_address *addresses) {
    for (int i = 0; i < count; i++) {
        uses[i].port = -1;
        if (uses[i].value && !addresses) {
            placement->values[i] = take(placement, OM_VK_CHANGING, uses[i].bytes);
        } else if (uses[i].value && addresses[i].kind == OM_IN_ARENA) {
            placement->values[i] = (om_vk_place){OM_VK_CHANGING, addresses[i].place};
        } else if (uses[i].value) {
            uses[i].port = port_for(placement, &addresses[i], &uses[i]);
        }
    }
    placement->first_port = placement->bytes[OM_VK_CHANGING];
    for (int i = 0; i < placement->port_count; i++) {
        om_vk_port *port = &placement->ports[i];
        om_vk_home home = !port->is_constant ? OM_VK_CHANGING
                          : port->is_steady  ? OM_VK_FIXED
                                             : OM_VK_PASSING;
        port->place = take(placement, home, port->bytes);
    }
    for (int i = 0; i < count; i++) {
        if (uses[i].port >= 0) {
            placement->values[i] = placement->ports[uses[i].port].place;
        }
    }
}

static void place_space(om_vk_placement *placement, om_vk_work *const *works, int count,
                        om_vk_space space, om_vk_home home) {
    for (int i = 0; i < count; i++) {
        placement->spaces[i][space] = take(placement, home, works[i]->bytes[space]);
    }
}

om_status om_vk_place_works(om_vk_work *const *works, int count, const om_address *addresses,
                            size_t arena_bytes, om_vk_placement *placement) {
    int value_count = find_uses(works, count, NULL);
    use *uses = om_alloc((size_t)value_count, sizeof *uses);
    *placement = (om_vk_placement){.ports = om_alloc((size_t)value_count, sizeof(om_vk_port)),
                                   .values = om_alloc((size_t)value_count, sizeof(om_vk_place)),
                                   .spaces = om_alloc((size_t)count, sizeof *placement->spaces)};
    bool allocated = uses && placement->ports && placement->values && placement->spaces;
    if (allocated) {
        take(placement, OM_VK_FIXED, OM_VK_ALIGNMENT);
        take(placement, OM_VK_CHANGING, arena_bytes);
        int64_t scratch_bytes = 0;
        for (int i = 0; i < count; i++) {
            placement->spaces[i][OM_VK_SCRATCH] = take(placement, OM_VK_CHANGING, 0);
            scratch_bytes = om_max(scratch_bytes, (int64_t)works[i]->bytes[OM_VK_SCRATCH]);
        }
        take(placement, OM_VK_CHANGING, (size_t)scratch_bytes);
        find_uses(works, count, uses);
        place_values(placement, uses, value_count, addresses);
        placement->first_report = placement->bytes[OM_VK_CHANGING];
        place_space(placement, works, count, OM_VK_REPORT, OM_VK_CHANGING);
        place_space(placement, works, count, OM_VK_TABLE, OM_VK_FIXED);
        placement->first_packed = placement->bytes[OM_VK_FIXED];
        place_space(placement, works, count, OM_VK_PACKED, OM_VK_FIXED);
    }
    om_free(uses);
    return allocated ? OM_OK : OM_ERROR_MEMORY;
}

void om_vk_placement_free(om_vk_placement *placement) {
    om_free(placement->ports);
    om_free(placement->values);
    om_free(placement->spaces);
}

om_vk_place om_vk_place_of(const om_vk_placement *placement, int work, const om_vk_region *region) {
    om_vk_place place = region->space == OM_VK_VALUE ? placement->values[region->value->index]
                                                     : placement->spaces[work][region->space];
    place.offset += region->offset;
    return place;
}
