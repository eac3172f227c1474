#include "data/writers/staging.h"

#include "core/error.h"
#include "core/new_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In the deepest of the target's folders that exists, which is on the right file system. */
static om_status make_folder(om_staging *staging, const char *target) {
    om_path above;
    OM_TRY(om_path_format(&above, "%s", target));
    for (;;) {
        size_t length = (size_t)(om_base_name(above.text) - above.text);
        above.text[length] = '\0';
        if (length <= 1 || om_path_exists(&above)) {
            break;
        }
        above.text[length - 1] = '\0';
    }
    OM_TRY(om_path_join(&above, above.text, ".ommat-pack-XXXXXX"));
    if (!mkdtemp(above.text)) {
        return om_cannot_write(target);
    }
    staging->folder = above;
    return OM_OK;
}

/* Where a file waits, and where the one that it replaces is kept meanwhile. */
typedef struct places {
    om_path target, fresh, old;
} places;

static om_status find_places(const om_staging *staging, int64_t index, places *found) {
    const char *target = om_strings_at(&staging->targets, index);
    OM_TRY(om_path_format(&found->target, "%s", target));
    OM_TRY(om_path_format(&found->fresh, "%s/%" PRId64, staging->folder.text, index));
    return om_path_format(&found->old, "%s.old", found->fresh.text);
}

om_status om_staging_add(om_staging *staging, const char *target, om_path *temporary) {
    OM_TRY(staging->folder.text[0] ? OM_OK : make_folder(staging, target));
    OM_TRY(om_strings_add(&staging->targets, target));
    places file;
    OM_TRY(find_places(staging, staging->targets.count - 1, &file));
    *temporary = file.fresh;
    return OM_OK;
}

/* Stopped halfway, this must not leave old records beside new names for their classes. So all the
 * old files go first. *placed is the first target that holds its new file. */
static om_status replace_targets(const om_staging *staging, int64_t *placed) {
    places file;
    for (int64_t i = 0; i < staging->targets.count; i++) {
        OM_TRY(find_places(staging, i, &file));
        if (rename(file.target.text, file.old.text) != 0 && errno != ENOENT && errno != ENOTDIR) {
            return om_cannot_write(file.target.text);
        }
    }
    for (; *placed > 0; --*placed) {
        OM_TRY(find_places(staging, *placed - 1, &file));
        OM_TRY(om_path_make_parents(&file.target));
        if (rename(file.fresh.text, file.target.text) != 0) {
            return om_cannot_write(file.target.text);
        }
    }
    return OM_OK;
}

static void restore_targets(const om_staging *staging, int64_t placed) {
    places file;
    for (int64_t i = 0; i < staging->targets.count && find_places(staging, i, &file) == OM_OK;
         i++) {
        unlink(i < placed ? file.fresh.text : file.target.text);
    }
    for (int64_t i = staging->targets.count; i-- > 0;) {
        if (find_places(staging, i, &file) == OM_OK &&
            rename(file.old.text, file.target.text) != 0 && om_path_exists(&file.old)) {
            om_set_error("%s; the old %s is now %s", om_last_error(), file.target.text,
                         file.old.text);
        }
    }
}

om_status om_staging_finish(om_staging *staging, om_status status) {
    int64_t placed = staging->targets.count;
    status = status == OM_OK ? replace_targets(staging, &placed) : status;
    if (status != OM_OK) {
        restore_targets(staging, placed);
    }
    for (int64_t i = 0; status == OM_OK && i < staging->targets.count; i++) {
        places file;
        if (find_places(staging, i, &file) == OM_OK) {
            unlink(file.old.text);
        }
    }
    if (staging->folder.text[0]) {
        rmdir(staging->folder.text);
    }
    om_strings_free(&staging->targets);
    return status;
}
