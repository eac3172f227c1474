#include "tasks/train/changes.h"

#include "core/arithmetic.h"
#include "formats/json_writer.h"
#include "tasks/train/settings.h"

/* So many images may differ, or one, since a user who meets a bad one will mend it. */
enum { IMAGES_PER_REPAIR = 20 };

/* Of two lists, names the first item that differs. */
static om_status compare(const char *key, const char *part, const json_t *now,
                         const json_t *before) {
    if (json_equal(now, before)) {
        return OM_OK;
    }
    om_brief what;
    (void)snprintf(what.text, sizeof what.text, "%s%s%s", key, *part ? "." : "", part);
    if (json_is_array(now) && json_is_array(before)) {
        size_t i = 0;
        while (json_equal(json_array_get(now, i), json_array_get(before, i))) {
            i++;
        }
        now = json_array_get(now, i);
        before = json_array_get(before, i);
        size_t used = strlen(what.text);
        (void)snprintf(what.text + used, sizeof what.text - used, "[%zu]", i);
    }
    return om_refuse_change(what.text, om_json_brief(now).text, om_json_brief(before).text);
}

static om_status compare_images(const char *key, const json_t *now, const json_t *before,
                                int *changed) {
    size_t length = json_string_length(now);
    int count = (int)(length / OM_IMAGE_HASH_DIGITS);
    int different = length == json_string_length(before) ? 0 : count;
    for (size_t at = 0; length == json_string_length(before) && at < length;
         at += OM_IMAGE_HASH_DIGITS) {
        different += memcmp(json_string_value(now) + at, json_string_value(before) + at,
                            OM_IMAGE_HASH_DIGITS) != 0;
    }
    *changed += different;
    return different <= om_max(count / IMAGES_PER_REPAIR, 1)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "cannot resume, since %d of the %d %s images that were checked have "
                         "changed; change them back, or start again (--overwrite)",
                         different, count, key);
}

om_status om_inputs_compare(const json_t *now, json_t *before, int *changed) {
    const char *key = NULL;
    json_t *stored = NULL;
    json_object_foreach(before, key, stored) {
        const json_t *current = json_object_get(now, key);
        if (!json_is_object(current) || !json_is_object(stored)) {
            OM_TRY(compare(key, "", current, stored));
        }
        const char *part = NULL;
        json_t *value = NULL;
        json_object_foreach(stored, part, value) {
            const json_t *ours = json_object_get(current, part);
            OM_TRY(strcmp(part, OM_IMAGE_HASHES_KEY) == 0
                       ? compare_images(key, ours, value, changed)
                       : compare(key, part, ours, value));
        }
    }
    return OM_OK;
}
