/* Winograd's minimal filtering algorithms for a 3-tap filter, in one dimension; a tile applies one
 * along each axis. Their input and output transforms are in kernels/winograd_forms.h. */
#ifndef OM_BACKENDS_CPU_WINOGRAD_FORM_H
#define OM_BACKENDS_CPU_WINOGRAD_FORM_H

#include <stdint.h>

/* At stride 2 the even inputs meet taps 0 and 2, which is a 2-tap filter at stride 1 and takes a
 * Winograd transform, while the odd inputs meet tap 1 as they are. In its input gradient the
 * same holds of the odd and the even outputs. */
typedef enum om_winograd_kind {
    OM_WINOGRAD_2,
    OM_WINOGRAD_4,
    OM_WINOGRAD_2_STRIDED,
    OM_WINOGRAD_4_STRIDED,
    OM_WINOGRAD_8_SPREAD,
    OM_WINOGRAD_FORMS,
} om_winograd_kind;

enum { OM_MAX_TILE = 8, OM_MAX_SPAN = 9, OM_MAX_SLOTS = 6 };

typedef struct om_winograd_form {
    double filter[OM_MAX_SLOTS][3]; /* What each tap adds to each slot. */
    om_winograd_kind kind;

    int stride, spread;  /* See om_conv_plan. */
    int inputs, outputs; /* Of a tile. */
    int span;            /* A tile's positions: one multiply each. */
    int slots;           /* Distinct transformed weights. */

    uint8_t slot[OM_MAX_SPAN]; /* Each position's weight. */
    /* The first output that a position adds to. A tile that ends before it skips the multiply. */
    uint8_t first_output[OM_MAX_SPAN];
} om_winograd_form;

extern const om_winograd_form om_winograd_forms[OM_WINOGRAD_FORMS];

#endif
