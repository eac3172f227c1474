#include "data/writers/staging.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static om_status cannot_write(const char *target) {
    return OM_FAIL(OM_ERROR_IO, "cannot write %s: %m", target);
}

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
        return cannot_write(target);
    }
    staging->folder = above;
    return OM_OK;
}

static om_status temporary_path(const om_staging *staging, int64_t index, om_path *path) {
    return om_path_format(path, "%s/%" PRId64, staging->folder.text, index);
}

om_status om_staging_add(om_staging *staging, const char *target, om_path *temporary) {
    OM_TRY(staging->folder.text[0] ? OM_OK : make_folder(staging, target));
    OM_TRY(temporary_path(staging, staging->targets.count, temporary));
    return om_strings_add(&staging->targets, target);
}

static om_status move(const om_staging *staging, int64_t index) {
    om_path from;
    om_path to;
    OM_TRY(temporary_path(staging, index, &from));
    OM_TRY(om_path_format(&to, "%s", om_strings_at(&staging->targets, index)));
    OM_TRY(om_path_make_parents(&to));
    return rename(from.text, to.text) == 0 ? OM_OK : cannot_write(to.text);
}

om_status om_staging_finish(om_staging *staging, om_status status) {
    /* Stopped halfway, this must not leave old records beside new names for their classes. */
    for (int64_t i = 0; status == OM_OK && i < staging->targets.count; i++) {
        unlink(om_strings_at(&staging->targets, i));
    }
    for (int64_t i = staging->targets.count; i-- > 0;) {
        status = status == OM_OK ? move(staging, i) : status;
        om_path left;
        if (status != OM_OK && temporary_path(staging, i, &left) == OM_OK) {
            unlink(left.text);
        }
    }
    if (staging->folder.text[0]) {
        rmdir(staging->folder.text);
    }
    om_strings_free(&staging->targets);
    return status;
}
