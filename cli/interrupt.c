#include "interrupt.h"

#include "output.h"

volatile sig_atomic_t interruption;

static void interrupt(int number) {
    interruption = number;
}

void catch_interruptions(void) {
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction before;
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) { /* Or nohup. */
        sigaction(SIGHUP, &action, NULL);
    }
}

void die_if_interrupted(void) {
    if (interruption) {
        flush_output();
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
}
