#include "runtime/eager_plans.h"

#include "core/memory.h"

/* Past these, compiling is a small share of the time, and plans are larger. */
enum { MOST_NODES = 24, MOST_ELEMENTS = 1 << 18 };

typedef struct om_keyed_plan {
    om_plan plan;
    int length;
    uint64_t words[];
} om_keyed_plan;

typedef struct key_writer {
    om_eager_key *key;
    om_tensor **inputs;
    int64_t elements;
    int count;
    const om_value *values[MOST_NODES * (1 + OM_MAX_OP_INPUTS)]; /* A key names one by its place. */
} key_writer;

/* Counts on past the end, which makes the key invalid. */
static void put(om_eager_key *key, uint64_t word) {
    if (key->length < OM_KEY_WORDS) {
        key->words[key->length] = word;
    }
    key->length++;
    key->hash = (key->hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    key->hash ^= key->hash >> 32;
}

static void put_bytes(om_eager_key *key, const char *bytes, size_t count) {
    uint64_t word = 0;
    size_t at = 0;
    for (; at + sizeof word <= count; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        put(key, word);
    }
    for (word = 0; at < count; at++) {
        word = word << 8 | (unsigned char)bytes[at];
    }
    put(key, word);
}

static void add_value(key_writer *writer, const om_value *value) {
    writer->values[writer->count++] = value;
    writer->elements += om_shape_count(&value->shape);
}

static void put_input(key_writer *writer, int input, const om_value *value) {
    int place = 0;
    while (place < writer->count && writer->values[place] != value) {
        place++;
    }
    put(writer->key, (uint64_t)place << 8 | (uint64_t)input);
    if (place == writer->count) {
        om_tensor *tensor = *writer->inputs++ = value->tensor;
        add_value(writer, value);
        put(writer->key, (uint64_t)tensor->shape.rank << 16 | tensor->dtype << 8 | tensor->layout);
        for (int axis = 0; axis < tensor->shape.rank; axis++) {
            put(writer->key, (uint64_t)tensor->shape.dims[axis]);
        }
    }
}

bool om_eager_key_make(const om_graph *pending, om_eager_key *key, om_tensor **inputs) {
    if (pending->node_count > MOST_NODES) {
        return false;
    }
    key_writer writer; /* Too large to zero for each op. */
    writer.key = key;
    writer.inputs = inputs;
    writer.elements = writer.count = 0;
    key->hash = key->length = 0;
    for (int i = 0; i < pending->node_count; i++) {
        const om_node *node = pending->nodes[i];
        int later_sweeps = node->sweep - pending->nodes[0]->sweep;
        put(key, (uintptr_t)node->op);
        put(key, (uint64_t)later_sweeps << 3 | (node->sweep > 0) << 2 | node->recomputable << 1 |
                     (node->out->holds > 0));
        put_bytes(key, node->attrs, node->op->attrs_size);
        put_bytes(key, node->name, strlen(node->name)); /* A step's failure names it. */
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (node->in[input]) {
                put_input(&writer, input, node->in[input]);
            }
        }
        add_value(&writer, node->out);
    }
    return key->length <= OM_KEY_WORDS && writer.elements <= MOST_ELEMENTS;
}

static size_t key_bytes(const om_eager_key *key) {
    return (size_t)key->length * sizeof *key->words;
}

const om_plan *om_eager_plans_find(const om_eager_plans *plans, const om_eager_key *key) {
    const om_keyed_plan *entry = plans->slots[key->hash % OM_EAGER_SLOTS];
    bool found = entry && entry->length == key->length &&
                 memcmp(entry->words, key->words, key_bytes(key)) == 0;
    return found ? &entry->plan : NULL;
}

static void free_entry(om_keyed_plan *entry) {
    if (entry) {
        om_plan_free(&entry->plan);
        om_free(entry);
    }
}

om_status om_eager_plans_add(om_eager_plans *plans, const om_eager_key *key, om_graph *graph,
                             const om_device *device, const om_plan **plan) {
    om_keyed_plan *entry = om_alloc(1, sizeof *entry + key_bytes(key));
    om_status status = entry ? om_plan_compile(graph, device, NULL, &entry->plan) : OM_ERROR_MEMORY;
    if (status != OM_OK) {
        free_entry(entry);
        return status;
    }
    entry->length = key->length;
    memcpy(entry->words, key->words, key_bytes(key));
    om_keyed_plan **slot = &plans->slots[key->hash % OM_EAGER_SLOTS];
    free_entry(*slot);
    *slot = entry;
    *plan = &entry->plan;
    return OM_OK;
}

void om_eager_plans_free(om_eager_plans *plans) {
    for (int i = 0; i < OM_EAGER_SLOTS; i++) {
        free_entry(plans->slots[i]);
    }
}
