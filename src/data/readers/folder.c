/* A folder of class folders, or of images that have no class. */
#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"
#include "data/readers/image_file.h"
#include "data/readers/listing.h"

#include <sys/stat.h>

typedef struct identity {
    dev_t device;
    ino_t inode;
} identity;

/* The search of one class folder. Links may lead anywhere, so each folder is entered once, and none
 * that holds the data set. */
typedef struct search {
    om_source *source;
    om_strings queue;                         /* Folders, from the source's. */
    om_bytes above, entered, entered_by_link; /* Lists of identity. */
} search;

static bool holds(const om_bytes *list, const struct stat *folder) {
    const identity *known = (const identity *)list->bytes;
    for (size_t i = 0; i < list->length / sizeof *known; i++) {
        if (known[i].device == folder->st_dev && known[i].inode == folder->st_ino) {
            return true;
        }
    }
    return false;
}

static om_status remember(om_bytes *list, const struct stat *folder) {
    return om_bytes_append(list, &(identity){folder->st_dev, folder->st_ino}, sizeof(identity));
}

static om_status find_folders_above(search *self) {
    om_path path;
    struct stat folder;
    OM_TRY(om_path_format(&path, "%s", self->source->path));
    while (stat(path.text, &folder) == 0 && !holds(&self->above, &folder)) {
        OM_TRY(remember(&self->above, &folder));
        OM_TRY(om_path_join(&path, path.text, ".."));
    }
    return OM_OK;
}

static om_status enqueue(search *self, const char *relative) {
    om_path path;
    struct stat entry;
    struct stat folder;
    OM_TRY(om_image_file_path(self->source, relative, &path));
    if (lstat(path.text, &entry) != 0 || stat(path.text, &folder) != 0) {
        return om_source_skip_damage(self->source, om_blame(om_system_failure(), path.text));
    }
    bool link = S_ISLNK(entry.st_mode);
    if (holds(&self->above, &folder) ||
        holds(link ? &self->entered : &self->entered_by_link, &folder)) {
        return OM_OK;
    }
    OM_TRY(remember(&self->entered, &folder));
    OM_TRY(link ? remember(&self->entered_by_link, &folder) : OM_OK);
    return om_strings_add(&self->queue, relative);
}

static om_status leave_out(om_source *source, const char *folder, const char *name,
                           const char *reason) {
    om_path path;
    OM_TRY(om_path_join(&path, folder, name));
    return om_leave_out(source->dataset, path.text, reason);
}

static om_status note_left_out(om_source *source, const char *folder, const om_listing *listing) {
    for (int64_t i = 0; i < listing->others.count; i++) {
        const char *name = om_strings_at(&listing->others, i);
        if (om_is_other_image_name(name)) {
            OM_TRY(leave_out(source, folder, name, "not a JPEG, PNG, WebP or BMP image"));
        }
    }
    for (int64_t i = 0; i < listing->broken_links.count; i++) {
        OM_TRY(
            leave_out(source, folder, om_strings_at(&listing->broken_links, i), "a broken link"));
    }
    return OM_OK;
}

static om_status take_listing(search *self, const char *relative, const om_listing *listing) {
    om_path entry;
    for (int64_t i = 0; i < listing->images.count; i++) {
        OM_TRY(om_path_join(&entry, relative, om_strings_at(&listing->images, i)));
        OM_TRY(om_strings_add(&self->source->entries, entry.text));
    }
    for (int64_t i = 0; i < listing->folders.count; i++) {
        OM_TRY(om_path_join(&entry, relative, om_strings_at(&listing->folders, i)));
        OM_TRY(enqueue(self, entry.text));
    }
    return OM_OK;
}

static om_status search_folder(search *self, int64_t place) {
    om_path relative;
    om_path path;
    OM_TRY(om_path_format(&relative, "%s", om_strings_at(&self->queue, place)));
    OM_TRY(om_image_file_path(self->source, relative.text, &path));
    om_listing listing;
    om_status status = om_source_skip_damage(self->source, om_list_folder(path.text, &listing));
    status = status == OM_OK ? take_listing(self, relative.text, &listing) : status;
    status = status == OM_OK ? note_left_out(self->source, path.text, &listing) : status;
    om_listing_free(&listing);
    return status;
}

static om_status add_class(search *self, const char *name) {
    om_source *source = self->source;
    om_strings_free(&self->queue);
    self->entered.length = self->entered_by_link.length = 0;
    OM_TRY(enqueue(self, name));
    if (self->queue.count == 0) {
        return OM_OK;
    }
    for (int64_t i = 0; i < self->queue.count; i++) {
        OM_TRY(search_folder(self, i));
    }
    om_strings_sort(&source->entries, source->count);
    OM_TRY(om_strings_add(&source->class_names, name));
    for (; source->count < source->entries.count; source->count++) {
        OM_TRY(om_source_add_label(source, (int32_t)(source->class_names.count - 1)));
    }
    return OM_OK;
}

static om_status add_samples(search *self, const om_listing *top) {
    om_source *source = self->source;
    OM_TRY(find_folders_above(self));
    for (int64_t i = 0; i < top->folders.count; i++) {
        OM_TRY(om_source_report_progress(source, i, top->folders.count));
        OM_TRY(add_class(self, om_strings_at(&top->folders, i)));
    }
    bool flat = source->count == 0;
    if (flat) {
        om_strings_free(&source->class_names);
    }
    for (int64_t i = 0; i < top->images.count; i++) {
        const char *name = om_strings_at(&top->images, i);
        OM_TRY(flat ? om_strings_add(&source->entries, name)
                    : leave_out(source, source->path, name, "not in a class folder"));
    }
    source->count = source->entries.count;
    return note_left_out(source, source->path, top);
}

static om_status open_folder(om_source *source) {
    source->details = om_string_copy(source->path);
    if (!source->details) {
        return OM_ERROR_MEMORY;
    }
    search self = {.source = source};
    om_listing top;
    om_status status = om_list_folder(source->path, &top);
    status = status == OM_OK ? add_samples(&self, &top) : status;
    om_listing_free(&top);
    om_strings_free(&self.queue);
    om_bytes_free(&self.above);
    om_bytes_free(&self.entered);
    om_bytes_free(&self.entered_by_link);
    return status;
}

static void explain_no_label(const om_source *source, const om_contents *contents) {
    (void)contents;
    om_set_error("it has no class: give %s a folder for each class, or give a file list",
                 source->path);
}

const om_reader om_folder_reader = {
    .name = "folder",
    .open = open_folder,
    .read = om_image_file_read,
    .explain_no_label = explain_no_label,
    .name_sample = om_image_file_name,
};
