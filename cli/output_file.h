/* Files that the program itself writes, such as a trace. */
#ifndef OM_CLI_OUTPUT_FILE_H
#define OM_CLI_OUTPUT_FILE_H

/* Says before a long run whether write_file is likely to work, and leaves path as it is. Returns an
 * exit status. */
int check_writable(const char *path);

/* A file, or a link's target, is replaced whole or not at all. A pipe or a device is written as it
 * is. Returns an exit status. */
int write_file(const char *path, const char *text);

#endif
