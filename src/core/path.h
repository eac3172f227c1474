/* File names, held by value. */
#ifndef OM_CORE_PATH_H
#define OM_CORE_PATH_H

#include <ommat/status.h>

#include <limits.h>

typedef struct om_path {
    char text[PATH_MAX];
} om_path;

/* Fails if the result does not fit. An argument may be the path's own text. */
__attribute__((format(printf, 2, 3))) om_status om_path_format(om_path *path, const char *format,
                                                               ...);

/* Puts one slash between the two, or none after an empty folder. */
om_status om_path_join(om_path *path, const char *folder, const char *name);

/* What follows the last slash. */
const char *om_base_name(const char *path);

bool om_is_folder(const char *path);

/* Whether both exist and are one file, through any links. */
bool om_is_same_file(const char *a, const char *b);

/* Whether path leads to anything, through any links. */
bool om_path_exists(const om_path *path);

/* Creates the missing folders above path. */
om_status om_path_make_parents(const om_path *path);

#endif
