/* Long calls ask the calling thread's om_interrupt whether to go on. */
#ifndef OM_CORE_INTERRUPT_H
#define OM_CORE_INTERRUPT_H

#include <ommat/status.h>

/* Fails with OM_ERROR_CANCELLED if it says to stop. Hold no lock that another call
 * would wait for. */
om_status om_check_interrupt(void);

#endif
