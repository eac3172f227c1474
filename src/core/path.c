#include "core/path.h"

#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

om_status om_path_format(om_path *path, const char *format, ...) {
    om_path made;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX) {
        return OM_FAIL(OM_ERROR_LIMIT, "%.100s...: the path is past the limit of %d bytes",
                       made.text, PATH_MAX - 1);
    }
    memcpy(path->text, made.text, (size_t)length + 1);
    return OM_OK;
}

om_status om_path_join(om_path *path, const char *folder, const char *name) {
    bool slash = *folder && folder[strlen(folder) - 1] != '/';
    return om_path_format(path, "%s%s%s", folder, slash ? "/" : "", name);
}

const char *om_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool om_is_folder(const char *path) {
    struct stat entry;
    return stat(path, &entry) == 0 && S_ISDIR(entry.st_mode);
}

bool om_is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool om_path_exists(const om_path *path) {
    return access(path->text, F_OK) == 0;
}

om_status om_path_make_parents(const om_path *path) {
    om_path parent = *path;
    for (char *slash = strchr(parent.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!om_path_exists(&parent) && mkdir(parent.text, 0777) != 0 && errno != EEXIST) {
            return OM_FAIL(OM_ERROR_IO, "cannot create the folder %s: %m", parent.text);
        }
        *slash = '/';
    }
    return OM_OK;
}
