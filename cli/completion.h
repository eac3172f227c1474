/* Shell completion. Each shell's script only asks the program, so it fits any release. */
#ifndef OM_CLI_COMPLETION_H
#define OM_CLI_COMPLETION_H

/* ommat --completion SHELL. Returns an exit status. */
int print_completion_script(int count, const char *const *words);

/* ommat --complete WORD..., whose last word is the unfinished one, and in which a flag's value is a
 * word of its own. The first line says whether paths fit there: "files" or "words". Each further
 * line has a word that fits, a tab and its description. Returns an exit status. */
int print_completions(int count, const char *const *words);

#endif
