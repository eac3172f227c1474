/* Files that appear whole or not at all. Messages name the file. */
#ifndef OM_CORE_NEW_FILE_H
#define OM_CORE_NEW_FILE_H

#include "core/path.h"

#include <stdio.h>

typedef struct om_new_file {
    FILE *stream; /* Writes need no checks: om_new_file_finish reports any that failed. */
    om_path path, temporary;
} om_new_file;

/* Opens a hidden file beside path. */
om_status om_new_file_open(const char *path, om_new_file *file);

/* Ends the file, given the status of making its contents. If that is OM_OK, it goes to the disk and
 * takes path's place; otherwise, or if that fails, it is removed and path stays as it was. */
om_status om_new_file_finish(om_new_file *file, om_status status);

om_status om_write_file(const char *path, const void *bytes, size_t length);

/* The last step of om_new_file_finish, for a temporary that was made in another way. */
om_status om_move_into_place(const om_path *temporary, const om_path *path, om_status status);

/* The failure that errno describes. */
om_status om_cannot_write(const char *path);

/* Closes a stream, or NULL. If status is OM_OK, all that was written must first reach the disk. */
om_status om_close_durably(FILE *stream, const char *path, om_status status);

#endif
