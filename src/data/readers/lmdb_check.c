/* The layout is that of LMDB 0.9 on 64-bit machines. */
#include "data/readers/lmdb_check.h"

#include "core/error.h"
#include "data/codec.h"

#include <inttypes.h>
#include <lmdb.h>
#include <string.h>

#define MAGIC 0xbeefc0deU

enum { BRANCH_PAGE = 1, LEAF_PAGE = 2, PAGE_KINDS = 0x6f, VALUE_ELSEWHERE = 1 };
enum { MAX_DEPTH = 30, SMALLEST_PAGE = 512, LARGEST_PAGE = 1 << 16, PAGES_PER_REPORT = 256 };

typedef struct page_header {
    uint64_t number;
    uint16_t unused, flags, pointers_end, nodes_start;
} page_header;

typedef struct tree {
    uint32_t page_size; /* In the first of the two. */
    uint16_t flags, depth;
    uint64_t branch_pages, leaf_pages, overflow_pages, entries, root;
} tree;

typedef struct meta_page {
    page_header header;
    uint32_t magic, version;
    uint64_t address, map_size;
    tree free_pages, main;
    uint64_t last_page, transaction;
} meta_page;

/* A branch's node has a page number in place of the first two. */
typedef struct node {
    uint32_t value_size;
    uint16_t flags, key_size;
} node;

typedef struct checker {
    const om_file *file;
    meta_page meta;
    uint64_t page_size;
    int64_t offset; /* Of what is being checked. */
    om_bytes page;
    om_bytes queue; /* Page numbers, level after level. */
    uint64_t entries;
    int64_t first_value;
} checker;

bool om_lmdb_recognizes(const uint8_t *head, size_t length) {
    return length >= sizeof(page_header) + 4 && om_read_u32le(head + sizeof(page_header)) == MAGIC;
}

static om_status require(bool sound, const char *fault) {
    return sound ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "damaged LMDB database: %s", fault);
}

static om_status read_meta(checker *self, int64_t offset, meta_page *meta) {
    self->offset = offset;
    OM_TRY(om_file_read(self->file, offset, meta, sizeof *meta));
    uint32_t size = meta->free_pages.page_size;
    OM_TRY(require(meta->magic == MAGIC, "the magic number is missing"));
    if (meta->version != 1) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "LMDB's data version %u, not 1", meta->version);
    }
    return require(size >= SMALLEST_PAGE && size <= LARGEST_PAGE && !(size & (size - 1)),
                   "its page size is wrong");
}

static om_status choose_meta(checker *self) {
    meta_page second;
    OM_TRY(read_meta(self, 0, &self->meta));
    self->page_size = self->meta.free_pages.page_size;
    OM_TRY(read_meta(self, (int64_t)self->page_size, &second));
    OM_TRY(require(second.free_pages.page_size == self->page_size, "it has two page sizes"));
    if (second.transaction > self->meta.transaction) {
        self->meta = second;
    } else {
        self->offset = 0;
    }
    if (self->meta.main.flags & ~(MDB_REVERSEKEY | MDB_INTEGERKEY)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "the LMDB database allows several values for a key");
    }
    return require(self->meta.last_page < (UINT64_C(1) << 46) / self->page_size &&
                       self->meta.main.depth <= MAX_DEPTH,
                   "its size is wrong");
}

static om_status check_reach(const checker *self, uint64_t page, uint64_t bytes) {
    OM_TRY(require(page >= 2 && page <= self->meta.last_page, "a page number is out of range"));
    if (page * self->page_size + bytes > (uint64_t)self->file->size) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "truncated LMDB database: it needs offset %" PRIu64 ", but ends at %" PRId64,
                       page * self->page_size + bytes, self->file->size);
    }
    return OM_OK;
}

static om_status enqueue(checker *self, uint64_t page) {
    OM_TRY(check_reach(self, page, self->page_size));
    OM_TRY(require(self->queue.length / sizeof page < (uint64_t)self->file->size / self->page_size,
                   "its pages form a loop"));
    return om_bytes_append(&self->queue, &page, sizeof page);
}

static om_status check_value(checker *self, const node *entry, uint64_t at) {
    if (entry->flags & ~VALUE_ELSEWHERE) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "the LMDB file holds named databases, or is damaged");
    }
    uint64_t stored = entry->flags ? sizeof(uint64_t) : entry->value_size;
    OM_TRY(require(at + stored <= self->page_size, "a value runs off its page"));
    int64_t value = self->offset + (int64_t)at;
    if (entry->flags) {
        uint64_t page = om_read_u64le(self->page.bytes + at);
        OM_TRY(check_reach(self, page, sizeof(page_header) + entry->value_size));
        value = (int64_t)(page * self->page_size + sizeof(page_header));
    }
    self->first_value = self->entries++ ? self->first_value : value;
    return OM_OK;
}

static om_status check_page(checker *self, uint64_t number, bool leaf) {
    self->offset = (int64_t)(number * self->page_size);
    OM_TRY(om_file_load(self->file, self->offset, (int64_t)self->page_size, &self->page));
    page_header header;
    memcpy(&header, self->page.bytes, sizeof header);
    OM_TRY(require(header.number == number &&
                       (header.flags & PAGE_KINDS) == (leaf ? LEAF_PAGE : BRANCH_PAGE) &&
                       header.pointers_end >= sizeof header + (leaf ? 2 : 4) &&
                       header.pointers_end <= self->page_size,
                   "a page's header is wrong"));
    for (size_t pointer = sizeof header; pointer + 2 <= header.pointers_end; pointer += 2) {
        uint64_t at = om_read_u16le(self->page.bytes + pointer);
        node entry;
        OM_TRY(require(at >= header.pointers_end && at % 2 == 0 &&
                           at + sizeof entry <= self->page_size,
                       "a node is outside its page"));
        memcpy(&entry, self->page.bytes + at, sizeof entry);
        at += sizeof entry + entry.key_size;
        OM_TRY(require(at <= self->page_size, "a key runs off its page"));
        OM_TRY(leaf ? check_value(self, &entry, at)
                    : enqueue(self, entry.value_size | (uint64_t)entry.flags << 32));
    }
    return OM_OK;
}

static om_status check_tree(const om_source *source, checker *self) {
    OM_TRY(choose_meta(self));
    const tree *records = &self->meta.main;
    int64_t meta_offset = self->offset;
    OM_TRY(records->root == UINT64_MAX ? OM_OK : enqueue(self, records->root));
    size_t next = 0;
    for (int level = 1; level <= records->depth; level++) {
        for (size_t end = self->queue.length; next < end; next += sizeof(uint64_t)) {
            if (next / sizeof(uint64_t) % PAGES_PER_REPORT == 0) {
                OM_TRY(om_source_report_progress(source, 0, 1));
            }
            OM_TRY(
                check_page(self, om_read_u64le(self->queue.bytes + next), level == records->depth));
        }
    }
    self->offset = meta_offset;
    return require(next == self->queue.length && self->entries == records->entries,
                   "its count of records is wrong");
}

om_status om_lmdb_check(const om_source *source, int64_t *first_value) {
    checker self = {.file = &source->file, .first_value = -1};
    om_status status = check_tree(source, &self);
    *first_value = self.first_value;
    om_bytes_free(&self.page);
    om_bytes_free(&self.queue);
    return status == OM_ERROR_CANCELLED ? status : om_blame_offset(status, self.file, self.offset);
}
