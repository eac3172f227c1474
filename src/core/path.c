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
