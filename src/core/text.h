/* Text files: configs, labels, tokens, lists. */
#ifndef OM_CORE_TEXT_H
#define OM_CORE_TEXT_H

#include <ommat/status.h>

enum { OM_MAX_TEXT_BYTES = 16 << 20 };

/* Reads a UTF-8 file, less any byte order mark, into a new string. The message of a failure gives
 * the cause, but not the path. */
om_status om_text_read(const char *path, char **text);
om_status om_text_read_up_to(const char *path, size_t most_bytes, char **text);

/* Ends the line at *rest, whichever way the text ends lines, and moves past it. NULL at the end. */
char *om_text_next_line(char **rest);

/* Cuts white space from both ends, in place, and returns the new start. */
char *om_text_trim(char *text);

bool om_starts_with(const char *text, const char *start);
bool om_ends_with(const char *text, const char *end);

bool om_is_http_url(const char *text);

/* Whether text is among words, which ends with NULL. */
bool om_is_one_of(const char *text, const char *const *words);

#define OM_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
