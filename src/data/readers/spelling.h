/* Names that look alike but differ in their bytes. */
#ifndef OM_DATA_READERS_SPELLING_H
#define OM_DATA_READERS_SPELLING_H

#include "data/readers/string_list.h"

/* Fails if two of a set of names differ only in what OM_FOLDED drops, spaces at their ends or a
 * final full stop: "Cat" among "cat"s is a slip, which would make a class of its own. */
om_status om_check_spellings(const om_strings *names);

#endif
