/* Ctrl-C and its like, for commands that have something to do before they end. */
#ifndef OM_CLI_INTERRUPT_H
#define OM_CLI_INTERRUPT_H

#include <signal.h>

/* The signal that was caught, or 0. */
extern volatile sig_atomic_t interruption;

void catch_interruptions(void);

/* Ends the program by that signal, if there was one, so that a calling script stops too. */
void die_if_interrupted(void);

#endif
