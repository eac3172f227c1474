#include "core/interrupt.h"

#include "core/error.h"

static _Thread_local struct {
    om_interrupt_fn *ask;
    void *user;
} current;

void om_interrupt_with(om_interrupt_fn *ask, void *user) {
    current.ask = ask;
    current.user = user;
}

om_status om_check_interrupt(void) {
    return current.ask && current.ask(current.user) ? OM_FAIL(OM_ERROR_CANCELLED, "interrupted")
                                                    : OM_OK;
}
