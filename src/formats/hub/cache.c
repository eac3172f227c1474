#include "formats/hub/cache.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/new_file.h"
#include "core/text.h"
#include "formats/hub/environment.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define TEMPORARY_SUFFIX ".ommat.incomplete"

bool om_is_hash(const char *text, size_t digits) {
    return strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

om_status om_cache_ref_path(const om_hub_cache *cache, om_path *path) {
    return om_path_format(path, "%s/%s/refs/main", cache->root.text, cache->folder);
}

static om_status absence_path(const om_hub_cache *cache, const char *file, om_path *path) {
    return om_path_format(path, "%s/%s/.no_exist/%s/%s", cache->root.text, cache->folder,
                          cache->commit, file);
}

om_status om_cache_snapshot_path(const om_hub_cache *cache, const char *file, om_path *path) {
    return om_path_format(path, "%s/%s/snapshots/%s/%s", cache->root.text, cache->folder,
                          cache->commit, file);
}

om_status om_cache_blob_path(const om_hub_cache *cache, const char *hash, om_path *path) {
    return om_path_format(path, "%s/%s/blobs/%s", cache->root.text, cache->folder, hash);
}

om_status om_cache_lock_path(const om_hub_cache *cache, const char *hash, om_path *path) {
    return om_path_format(path, "%s/.locks/%s/%s.lock", cache->root.text, cache->folder, hash);
}

om_status om_cache_open(const char *id, om_hub_cache *cache) {
    *cache = (om_hub_cache){0};
    OM_TRY(om_hub_cache_root(&cache->root));
    int owner_length = (int)strcspn(id, "/");
    (void)snprintf(cache->folder, sizeof cache->folder, "models--%.*s--%s", owner_length, id,
                   id + owner_length + 1);
    om_path ref;
    OM_TRY(om_cache_ref_path(cache, &ref));
    char *text = NULL;
    if (om_text_read(ref.text, &text) == OM_OK) {
        const char *commit = om_text_trim(text);
        if (om_is_hash(commit, OM_SHA1_DIGITS)) {
            memcpy(cache->commit, commit, sizeof cache->commit);
        }
    }
    om_free(text);
    return OM_OK;
}

om_cache_entry om_cache_look_up(const om_hub_cache *cache, const char *file) {
    om_path path;
    if (!cache->commit[0]) {
        return OM_CACHE_UNKNOWN;
    }
    if (om_cache_snapshot_path(cache, file, &path) == OM_OK && om_path_exists(&path)) {
        return OM_CACHE_PRESENT;
    }
    bool absent = absence_path(cache, file, &path) == OM_OK && om_path_exists(&path);
    return absent ? OM_CACHE_ABSENT : OM_CACHE_UNKNOWN;
}

static om_status name_temporary(const om_path *target, om_path *temporary) {
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique) {
        return OM_FAIL(OM_ERROR_IO, "cannot name a temporary file: %m");
    }
    OM_TRY(om_path_make_parents(target));
    return om_path_format(temporary, "%s.%016" PRIx64 TEMPORARY_SUFFIX, target->text, unique);
}

/* mkstemp would ignore the umask, and lock other users out of a shared cache. */
om_status om_cache_create_temporary(const om_path *target, om_path *temporary, int *descriptor) {
    OM_TRY(name_temporary(target, temporary));
    *descriptor = open(temporary->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return *descriptor < 0 ? om_cannot_write(target->text) : OM_OK;
}

void om_cache_remove_temporaries(const om_path *target) {
    om_path folder = *target;
    char *slash = strrchr(folder.text, '/');
    *slash = '\0';
    DIR *listing = opendir(folder.text);
    if (!listing) {
        return;
    }
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (om_starts_with(entry->d_name, slash + 1) &&
            om_ends_with(entry->d_name, TEMPORARY_SUFFIX)) {
            unlinkat(dirfd(listing), entry->d_name, 0);
        }
    }
    closedir(listing);
}

static om_status write_text(const om_path *target, const char *text) {
    OM_TRY(om_path_make_parents(target));
    return om_write_file(target->text, text, strlen(text));
}

om_status om_cache_record_present(const om_hub_cache *cache, const char *file, const char *hash) {
    om_path blob;
    om_path link;
    om_path temporary;
    OM_TRY(om_path_format(&blob, "../../blobs/%s", hash));
    OM_TRY(om_cache_snapshot_path(cache, file, &link));
    OM_TRY(name_temporary(&link, &temporary));
    om_status status = symlink(blob.text, temporary.text) == 0 ? OM_OK : om_cannot_write(link.text);
    return om_move_into_place(&temporary, &link, status);
}

om_status om_cache_record_absent(const om_hub_cache *cache, const char *file) {
    om_path marker;
    OM_TRY(absence_path(cache, file, &marker));
    return write_text(&marker, "");
}

om_status om_cache_record_commit(const om_hub_cache *cache) {
    om_path ref;
    OM_TRY(om_cache_ref_path(cache, &ref));
    return write_text(&ref, cache->commit);
}
