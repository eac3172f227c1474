/* File lists that are tables, whose heading tells where the path and the label are. */
#ifndef OM_DATA_READERS_LIST_COLUMNS_H
#define OM_DATA_READERS_LIST_COLUMNS_H

#include "data/readers/list_line.h"

typedef struct om_list_columns {
    char separator; /* 0 if there is no heading, or it is the usual one: path, label. */
    int path, label;
} om_list_columns;

/* Sets columns if line is a heading. A failure's message gives only the cause. */
om_status om_read_list_heading(const char *line, om_list_columns *columns, bool *is_heading);

/* Cuts up a line in place. */
om_list_line om_split_list_row(char *line, const om_list_columns *columns);

#endif
