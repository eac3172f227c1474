#include "data/readers/split_folders.h"

#include "core/error.h"
#include "core/path.h"
#include "data/readers/listing.h"

/* A folder that cannot be read seems empty here; its reader will report it. */
static om_status look_into(const char *folder, const char *name, om_listing *listing) {
    om_path path;
    *listing = (om_listing){0};
    OM_TRY(om_path_join(&path, folder, name));
    return om_list_folder(path.text, listing) == OM_ERROR_MEMORY ? OM_ERROR_MEMORY : OM_OK;
}

static bool holds_only_folders(const om_listing *listing) {
    return listing->folders.count > 0 && listing->images.count == 0;
}

static bool share_a_name(const om_strings *some, const om_strings *others) {
    for (int64_t i = 0; i < some->count; i++) {
        if (om_strings_find(others, om_strings_at(some, i)) >= 0) {
            return true;
        }
    }
    return false;
}

/* A class that is laid out like the one called "train" is another split. */
static om_status refuse_fellows(const char *folder, const om_strings *names, const char *train,
                                const om_listing *in_train) {
    for (int64_t i = 0; holds_only_folders(in_train) && i < names->count; i++) {
        const char *name = om_strings_at(names, i);
        om_listing other;
        om_status status = look_into(folder, name, &other);
        bool fellow = name != train && holds_only_folders(&other) &&
                      (om_part_mentioned(name) || share_a_name(&in_train->folders, &other.folders));
        om_listing_free(&other);
        OM_TRY(status);
        if (fellow) {
            om_path path;
            OM_TRY(om_path_join(&path, folder, train));
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "%s: %s and %s look like splits, not classes: give %s as the data, and "
                           "any other as the validation data",
                           folder, train, name, path.text);
        }
    }
    return OM_OK;
}

/* "train" is also a vehicle, and "test tube" a class of ImageNet. */
om_status om_find_split_folders(const char *folder, const om_strings *names, om_part_fn **part_of) {
    bool named[OM_PARTS] = {0};
    bool mentioned[OM_PARTS] = {0};
    int64_t plain = 0;
    const char *train = NULL;
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = om_strings_at(names, i);
        om_part part = om_part_mentioned(name);
        named[om_part_named(name)] = mentioned[part] = true;
        plain += part == OM_PART_NONE;
        train = !train && part == OM_PART_TRAIN ? name : train;
    }
    *part_of = plain == 0 && om_count_parts(mentioned) >= 2 ? om_part_mentioned : NULL;
    if (om_count_parts(named) >= (named[OM_PART_NONE] ? 2 : 1)) {
        *part_of = om_part_named;
    }
    if (!train) {
        return OM_OK;
    }
    om_listing in_train;
    om_status status = look_into(folder, train, &in_train);
    if (in_train.images.count > 0 && in_train.folders.count == 0 && 2 * plain >= names->count) {
        *part_of = NULL;
    }
    if (status == OM_OK && !*part_of) {
        status = refuse_fellows(folder, names, train, &in_train);
    }
    om_listing_free(&in_train);
    return status;
}
