#include "core/interrupt.h"

#include "core/error.h"
#include "core/float_mode.h"

static _Thread_local om_interrupt current;
static _Thread_local uint64_t callers_mode; /* The question may come from among kernels. */

om_interrupt om_interrupt_with(om_interrupt interrupt) {
    om_interrupt earlier = current;
    current = interrupt;
    callers_mode = om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    om_float_mode_swap(callers_mode);
    return earlier;
}

om_status om_check_interrupt(void) {
    if (!current.ask) {
        return OM_OK;
    }
    uint64_t own_mode = om_float_mode_swap(callers_mode);
    bool stops = current.ask(current.user);
    om_float_mode_swap(own_mode);
    return stops ? OM_FAIL(OM_ERROR_CANCELLED, "interrupted") : OM_OK;
}
