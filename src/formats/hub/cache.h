/* One model's part of the cache that all Hugging Face libraries share. */
#ifndef OM_FORMATS_HUB_CACHE_H
#define OM_FORMATS_HUB_CACHE_H

#include "core/path.h"

/* Lengths in hexadecimal digits. A commit is a SHA-1; a blob is named by either. */
enum { OM_SHA1_DIGITS = 40, OM_SHA256_DIGITS = 64 };

typedef struct om_hub_cache {
    om_path root;
    char folder[256];                /* models--OWNER--NAME */
    char commit[OM_SHA1_DIGITS + 1]; /* Empty if none is known. */
} om_hub_cache;

typedef enum om_cache_entry {
    OM_CACHE_UNKNOWN,
    OM_CACHE_PRESENT,
    OM_CACHE_ABSENT, /* The hub has said that the commit has no such file. */
} om_cache_entry;

bool om_is_hash(const char *text, size_t digits);

/* Starts at the commit last recorded for the main branch. Writes nothing. */
om_status om_cache_open(const char *id, om_hub_cache *cache);

om_cache_entry om_cache_look_up(const om_hub_cache *cache, const char *file);

om_status om_cache_ref_path(const om_hub_cache *cache, om_path *path);
om_status om_cache_snapshot_path(const om_hub_cache *cache, const char *file, om_path *path);
om_status om_cache_blob_path(const om_hub_cache *cache, const char *hash, om_path *path);
om_status om_cache_lock_path(const om_hub_cache *cache, const char *hash, om_path *path);

/* Creates a file of its own beside target, open for writing. */
om_status om_cache_create_temporary(const om_path *target, om_path *temporary, int *descriptor);

/* Deletes the temporaries of target that killed processes left. The caller holds its lock. */
void om_cache_remove_temporaries(const om_path *target);

/* Each of these takes effect at once or not at all. */
om_status om_cache_record_present(const om_hub_cache *cache, const char *file, const char *hash);
om_status om_cache_record_absent(const om_hub_cache *cache, const char *file);
om_status om_cache_record_commit(const om_hub_cache *cache);

#endif
