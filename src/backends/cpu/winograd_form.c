#include "backends/cpu/winograd_form.h"

#include <math.h>

/* The filter's polynomial at a point, over the product of that point's distances to the others. */
#define AT(point, divisor)                                                                         \
    { 1.0 / (divisor), (point) / (divisor), (point) * (point) / (divisor) }
#define EVEN_TAPS_AT(point, divisor)                                                               \
    { 1.0 / (divisor), 0, (point) / (divisor) }
/* Points 0, 1, -1, 1/2 and infinity, then the middle tap. */
#define POLYPHASE_4                                                                                \
    EVEN_TAPS_AT(0.0, 0.5), EVEN_TAPS_AT(1.0, 1), EVEN_TAPS_AT(-1.0, -3),                          \
        EVEN_TAPS_AT(0.5, -0.375), {0, 0, 1}, {                                                    \
        0, 1, 0                                                                                    \
    }

const om_winograd_form om_winograd_forms[OM_WINOGRAD_FORMS] = {
    /* Points 0, 1, -1 and infinity. */
    {.kind = OM_WINOGRAD_2,
     .stride = 1,
     .spread = 1,
     .inputs = 4,
     .outputs = 2,
     .span = 4,
     .slots = 4,
     .filter = {{1, 0, 0}, AT(1.0, 2), AT(-1.0, 2), {0, 0, 1}},
     .slot = {0, 1, 2, 3},
     .first_output = {0, 0, 0, 1}},
    /* Points 0, +-sqrt(1/2), +-sqrt(2) and infinity: closer to 1 than the usual +-1 and +-2, so
     * their powers amplify rounding less. */
    {.kind = OM_WINOGRAD_4,
     .stride = 1,
     .spread = 1,
     .inputs = 6,
     .outputs = 4,
     .span = 6,
     .slots = 6,
     .filter = {{1, 0, 0},
                AT(M_SQRT1_2, -1.5),
                AT(-M_SQRT1_2, -1.5),
                AT(M_SQRT2, 6),
                AT(-M_SQRT2, 6),
                {0, 0, 1}},
     .slot = {0, 1, 2, 3, 4, 5},
     .first_output = {0, 0, 0, 0, 0, 3}},
    /* Points 0, 1 and infinity, then the odd inputs. */
    {.kind = OM_WINOGRAD_2_STRIDED,
     .stride = 2,
     .spread = 1,
     .inputs = 5,
     .outputs = 2,
     .span = 5,
     .slots = 4,
     .filter = {{1, 0, 0}, {1, 0, 1}, {0, 0, 1}, {0, 1, 0}},
     .slot = {0, 1, 2, 3, 3},
     .first_output = {0, 0, 1, 0, 1}},
    {.kind = OM_WINOGRAD_4_STRIDED,
     .stride = 2,
     .spread = 1,
     .inputs = 9,
     .outputs = 4,
     .span = 9,
     .slots = 6,
     .filter = {POLYPHASE_4},
     .slot = {0, 1, 2, 3, 4, 5, 5, 5, 5},
     .first_output = {0, 0, 0, 0, 3, 0, 1, 2, 3}},
    {.kind = OM_WINOGRAD_8_SPREAD,
     .stride = 1,
     .spread = 2,
     .inputs = 5,
     .outputs = 8,
     .span = 9,
     .slots = 6,
     .filter = {POLYPHASE_4},
     .slot = {0, 1, 2, 3, 4, 5, 5, 5, 5},
     .first_output = {1, 1, 1, 1, 7, 0, 2, 4, 6}},
};
