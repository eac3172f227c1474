/* What a folder holds, less what is hidden, and saved models. */
#ifndef OM_DATA_READERS_LISTING_H
#define OM_DATA_READERS_LISTING_H

#include "data/readers/string_list.h"

/* Names, each list sorted. Links count as what they lead to. */
typedef struct om_listing {
    om_strings folders;
    om_strings images; /* By suffix, even if the link is broken. */
    om_strings broken_links;
    om_strings others; /* Regular files. */
} om_listing;

/* A failure's message names the folder. Free the listing after one too. */
om_status om_list_folder(const char *path, om_listing *listing);
void om_listing_free(om_listing *listing);

/* The length of the suffix, such as ".JPG", of a readable image format with which text starts; or
 * 0. Anything but a letter or a digit may follow. */
size_t om_image_suffix_length(const char *text);

bool om_is_image_name(const char *name);

/* As GIF, TIFF or HEIC, which have no decoder. */
bool om_is_other_image_name(const char *name);

#endif
