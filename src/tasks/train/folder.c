#include "tasks/train/folder.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define METRICS_FILE "metrics.jsonl"
#define REPORT_FILE "report.html"

/* Weights go before their labels do. */
static const char *const results[] = {OM_WEIGHTS_FILE,
                                      OM_CONFIG_FILE,
                                      OM_PREPROCESSOR_FILE,
                                      REPORT_FILE,
                                      METRICS_FILE,
                                      OM_CHECKPOINT_FILE,
                                      NULL};

/* The lock goes with the process, so a killed run leaves none. Where a file system has no locks,
 * the run goes ahead. */
static om_status lock(om_run_folder *folder) {
    const char *path = folder->path;
    folder->created = access(path, F_OK) != 0;
    OM_TRY(om_path_make_parents(&folder->checkpoint));
    folder->listing = opendir(path);
    if (!folder->listing || access(path, W_OK) != 0) {
        return OM_FAIL(OM_ERROR_IO, "cannot write to the folder %s: %m", path);
    }
    if (flock(dirfd(folder->listing), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        folder->created = false;
        return OM_FAIL(OM_ERROR_IO, "%s: another run is writing to this folder", path);
    }
    return OM_OK;
}

static om_status check_contents(const om_run_folder *folder, om_train_start start) {
    if (folder->has_checkpoint) {
        return start == OM_START_RESUME
                   ? OM_OK
                   : OM_FAIL(OM_ERROR_ARGUMENT,
                             "%s holds an earlier run: go on with it (--resume), replace it "
                             "(--overwrite), or choose another folder",
                             folder->path);
    }
    for (struct dirent *entry = readdir(folder->listing); entry; entry = readdir(folder->listing)) {
        const char *name = entry->d_name;
        bool is_result = om_is_one_of(name, results) || strcmp(name, OM_ONNX_FILE) == 0;
        if (start == OM_START_RESUME ? is_result : name[0] != '.') {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "%s holds %s%s: choose another folder, or write there all the same "
                           "(--overwrite)",
                           folder->path, name,
                           start == OM_START_RESUME ? ", but no checkpoint to resume" : "");
        }
    }
    return OM_OK;
}

static bool holds(const om_run_folder *folder, const char *name, const char *file) {
    struct stat there;
    struct stat here;
    return stat(file, &there) == 0 && fstatat(dirfd(folder->listing), name, &here, 0) == 0 &&
           there.st_dev == here.st_dev && there.st_ino == here.st_ino;
}

/* A run that failed would leave neither the old model nor a new one. */
static om_status spare_source(const om_run_folder *folder, const char *source) {
    if (source && (holds(folder, OM_WEIGHTS_FILE, source) || holds(folder, OM_ONNX_FILE, source))) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s holds the model that the run starts from: choose another folder",
                       folder->path);
    }
    return OM_OK;
}

om_status om_run_folder_name(const char *path, om_run_folder *folder) {
    folder->path = path;
    const char *slash = om_ends_with(path, "/") ? "" : "/";
    OM_TRY(om_path_format(&folder->checkpoint, "%s%s" OM_CHECKPOINT_FILE, path, slash));
    OM_TRY(om_path_format(&folder->metrics, "%s%s" METRICS_FILE, path, slash));
    return om_path_format(&folder->report, "%s%s" REPORT_FILE, path, slash);
}

om_status om_run_folder_open(const char *path, om_train_start start, const char *source,
                             om_run_folder *folder) {
    OM_TRY(om_run_folder_name(path, folder));
    OM_TRY(lock(folder));
    OM_TRY(spare_source(folder, source));
    if (start == OM_START_OVERWRITE) {
        return OM_OK;
    }
    folder->has_checkpoint = om_path_exists(&folder->checkpoint);
    return check_contents(folder, start);
}

static om_status remove_file(const om_run_folder *folder, const char *name) {
    return unlinkat(dirfd(folder->listing), name, 0) == 0 || errno == ENOENT
               ? OM_OK
               : OM_FAIL(OM_ERROR_IO, "cannot remove %s from %s: %m", name, folder->path);
}

om_status om_run_folder_remove_leftovers(om_run_folder *folder) {
    rewinddir(folder->listing);
    for (struct dirent *entry = readdir(folder->listing); entry; entry = readdir(folder->listing)) {
        if (fnmatch(".ommat-*.part", entry->d_name, 0) == 0) { /* As core/new_file.h names them. */
            OM_TRY(remove_file(folder, entry->d_name));
        }
    }
    return OM_OK;
}

om_status om_run_folder_remove_results(const om_run_folder *folder, bool imported) {
    OM_TRY(imported ? remove_file(folder, OM_ONNX_FILE) : OM_OK);
    for (const char *const *name = results; *name; name++) {
        OM_TRY(remove_file(folder, *name));
    }
    return OM_OK;
}

void om_run_folder_close(om_run_folder *folder) {
    if (folder->created) {
        (void)rmdir(folder->path); /* Only if the run was refused, and left it empty. */
    }
    if (folder->listing) {
        closedir(folder->listing);
    }
}
