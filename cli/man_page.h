/* The man page. */
#ifndef OM_CLI_MAN_PAGE_H
#define OM_CLI_MAN_PAGE_H

/* Writes it to standard output, in roff. */
void print_man_page(void);

#endif
