/* Which inputs of the registered ops the checks have reached, as found from traced graphs. */
#ifndef OM_TESTS_DERIVATIVES_COVERAGE_H
#define OM_TESTS_DERIVATIVES_COVERAGE_H

#include "derivatives/maps.h"

/* Notes that m has passed at first and second order. */
void coverage_add(const map *m);

/* Whether m's derivative passes through an op's input that fewer maps than this have reached. */
bool coverage_would_grow(const map *m, int enough);

/* Prints each input that carries a derivative and was not reached, and returns their number. */
int coverage_report_gaps(void);

#endif
