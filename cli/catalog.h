/* Every command, from which the help, the man page and completion are all made. */
#ifndef OM_CLI_CATALOG_H
#define OM_CLI_CATALOG_H

#include "command.h"

extern const command *const commands[]; /* It ends with NULL. */

/* What may stand in place of a command. */
typedef struct program_flag {
    const char *name, *value, *help;
} program_flag;
extern const program_flag program_flags[]; /* The last has no name. */

/* What MODEL and DATA stand for, in lines of text. */
extern const char model_help[], data_help[];

/* The command that words start with, or NULL. used gets how many of them name it. */
const command *find_command(int count, const char *const *words, int *used);

/* What follows word in a name of two words, such as "data inspect"; or NULL. */
const char *second_word(const command *each, const char *word);

/* The one command whose last word starts with word, or that word starts with; or NULL. Unless
 * group is NULL, it must be the first word. */
const command *similar_command(const char *group, const char *word);

#endif
