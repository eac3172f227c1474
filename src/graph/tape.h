/* The ops that depend on some inputs, in order, with the values that their rules read. */
#ifndef OM_GRAPH_TAPE_H
#define OM_GRAPH_TAPE_H

#include "graph/graph.h"

#include <ommat/derivatives.h>

typedef struct om_tape_entry {
    om_value *value;
    om_node *node;        /* NULL for the tape's inputs, which come first. */
    unsigned active;      /* The node's inputs that carry a derivative. */
    unsigned held;        /* The node's values whose contents are kept. */
    int readers;          /* In a forward sweep, those still to use its derivative. */
    om_value *derivative; /* A sweep's, held with its contents. NULL means zero. */
} om_tape_entry;

struct om_tape {
    om_tape_entry *entries;
    int count, input_count;
    int slot, scope;
    bool recomputes;
    bool sweeping; /* It records no more. */
};

/* Whether value, which may be NULL, depends on the tape's inputs. */
static inline bool om_tape_has(const om_tape *tape, const om_value *value) {
    return value && value->tape_entry[tape->slot];
}

/* For a value that the tape has. */
static inline om_tape_entry *om_tape_entry_of(const om_tape *tape, const om_value *value) {
    return &tape->entries[value->tape_entry[tape->slot] - 1];
}

/* Whether ctx can still sweep tape. Either may be NULL, and tape may have been freed. */
bool om_tape_is_open(const om_context *ctx, const om_tape *tape);

/* Adds node if its result depends on the tape's inputs. */
om_status om_tape_record(om_tape *tape, const om_node *node);

/* Lets go of an entry's node, and of the contents that only it needed. */
void om_tape_entry_drop_node(om_tape_entry *entry);

void om_tape_free(om_tape *tape);

#endif
