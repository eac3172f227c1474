#include "data/readers/listing.h"

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "data/readers/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static size_t suffix_length(const char *text, const char *const *suffixes) {
    for (; *suffixes; suffixes++) {
        size_t length = strlen(*suffixes);
        if (strncasecmp(text, *suffixes, length) == 0 && !isalnum((unsigned char)text[length])) {
            return length;
        }
    }
    return 0;
}

size_t om_image_suffix_length(const char *text) {
    return suffix_length(text, OM_WORDS(".jpg", ".jpeg", ".png", ".webp", ".bmp", ".jpe", ".jfif"));
}

bool om_is_image_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && om_image_suffix_length(dot) == strlen(dot);
}

bool om_is_other_image_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && suffix_length(dot, OM_WORDS(".gif", ".tif", ".tiff", ".heic", ".heif", ".avif",
                                              ".jxl", ".jp2", ".ppm", ".pgm", ".dng")) > 0;
}

/* Archivers and file servers add folders of their own, some with thumbnails. */
static bool is_hidden(const char *name) {
    return name[0] == '.' ||
           om_is_one_of(name, OM_WORDS("__MACOSX", "__pycache__", "@eaDir", "lost+found"));
}

static om_status add_entry(DIR *folder, const struct dirent *entry, om_listing *listing) {
    const char *name = entry->d_name;
    int type = entry->d_type;
    struct stat target;
    if (type == DT_LNK || type == DT_UNKNOWN) {
        type = fstatat(dirfd(folder), name, &target, 0) == 0 ? IFTODT(target.st_mode) : DT_LNK;
    }
    if (type == DT_DIR) {
        return om_strings_add(&listing->folders, name);
    }
    if (type != DT_REG && type != DT_LNK) {
        return OM_OK;
    }
    if (om_is_image_name(name)) {
        return om_strings_add(&listing->images, name);
    }
    return om_strings_add(type == DT_LNK ? &listing->broken_links : &listing->others, name);
}

static om_status add_entries(DIR *folder, om_listing *listing) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            return errno ? om_system_failure() : OM_OK;
        }
        if (!is_hidden(entry->d_name)) {
            OM_TRY(add_entry(folder, entry, listing));
        }
    }
}

static om_status list_all(const char *path, om_listing *listing) {
    *listing = (om_listing){0};
    DIR *folder = opendir(path);
    if (!folder) {
        return om_blame(om_system_failure(), path);
    }
    om_status status = add_entries(folder, listing);
    closedir(folder);
    om_strings_sort(&listing->folders, 0);
    om_strings_sort(&listing->images, 0);
    om_strings_sort(&listing->broken_links, 0);
    om_strings_sort(&listing->others, 0);
    return om_blame(status, path);
}

/* Training may have put its output among the classes. */
static om_status is_model_folder(const char *folder, const char *name, bool *is) {
    om_path path;
    bool has_weights = false;
    for (const char *const *file = OM_WORDS("model", "checkpoint"); *file; file++) {
        has_weights |=
            om_path_format(&path, "%s/%s/%s.safetensors", folder, name, *file) == OM_OK &&
            om_path_exists(&path);
    }
    *is = false;
    if (!has_weights) {
        return OM_OK;
    }
    om_listing inner;
    OM_TRY(om_path_join(&path, folder, name));
    om_status status = list_all(path.text, &inner);
    *is = status == OM_OK && inner.images.count + inner.folders.count == 0;
    om_listing_free(&inner);
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

om_status om_list_folder(const char *path, om_listing *listing) {
    OM_TRY(list_all(path, listing));
    om_strings all = listing->folders;
    listing->folders = (om_strings){0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < all.count; i++) {
        bool is_model = false;
        status = is_model_folder(path, om_strings_at(&all, i), &is_model);
        if (status == OM_OK && !is_model) {
            status = om_strings_add(&listing->folders, om_strings_at(&all, i));
        }
    }
    om_strings_free(&all);
    return status;
}

void om_listing_free(om_listing *listing) {
    om_strings_free(&listing->folders);
    om_strings_free(&listing->images);
    om_strings_free(&listing->broken_links);
    om_strings_free(&listing->others);
}
