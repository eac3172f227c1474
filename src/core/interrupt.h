/* Long calls ask the calling thread's om_interrupt_fn whether to go on. */
#ifndef OM_CORE_INTERRUPT_H
#define OM_CORE_INTERRUPT_H

#include <ommat/status.h>

/* Fails with OM_ERROR_CANCELLED if it says to stop. Hold no lock: it may call the library. */
om_status om_check_interrupt(void);

#endif
