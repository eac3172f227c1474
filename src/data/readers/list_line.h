/* One line of a file list: "PATH LABEL", in CSV's manner too, or MXNet's "ID LABEL... PATH". */
#ifndef OM_DATA_READERS_LIST_LINE_H
#define OM_DATA_READERS_LIST_LINE_H

#include <ommat/status.h>

typedef struct om_list_line {
    char *path;
    char *label;       /* A name, some numbers or nothing. */
    bool more_columns; /* After a name. */
} om_list_line;

/* Cuts up a trimmed line in place. */
om_list_line om_split_list_line(char *line);

#endif
