/* Depthwise convolution by the dot product of bytes. A column's rows are interleaved, so that one
 * instruction takes four taps. The vector.h of an instruction set that can do so defines QUADS,
 * and:
 *
 *   bvec_zip, svec_zip: within each 16 bytes, the low or the high halves of two vectors in turn
 *   ivec_pack_zipped: the saturated bytes of four vectors, back in the order from before both zips
 *   bvec_load_halves: half a vector from each of two places
 *   dot_quads: to each sum, the products of four activations, less BYTE_BIAS, with four weights */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_QUADS_H
#define OM_BACKENDS_CPU_INT8_KERNELS_QUADS_H

#include "backends/cpu/int8/kernels/finish.h"

#ifndef QUADS
#define QUADS_LINES NULL
#else
#define QUADS_LINES quads_lines

/* All of it is constant. A twin unit has half a vector of channels, from both lines. */
typedef struct quads_form {
    int side, stride;
    bool twin;
} quads_form;

enum { PARTS = 4, MOST_QUADS = (OM_QUADS_SIDE + 3) / 4 };

typedef struct quads_unit {
    const uint8_t *rows[2][OM_QUADS_SIDE];
    uint8_t *results[2];
    const ivec *weights;
    om_qconv_target target; /* Its three rows, from the unit's first place. */
} quads_unit;

/* Rows past the last repeat it, and meet zeros. */
INLINE void zip_rows(const bvec *rows, int count, ivec *quads) {
    UNROLL for (int high = 0; high < 2; high++) {
        svec upper = (svec)bvec_zip(rows[0], rows[om_min(1, count - 1)], high);
        svec lower = count > 2 ? (svec)bvec_zip(rows[2], rows[om_min(3, count - 1)], high) : upper;
        quads[2 * (int64_t)high] = (ivec)svec_zip(upper, lower, false);
        quads[2 * high + 1] = (ivec)svec_zip(upper, lower, true);
    }
}

/* Adds a column, which is this tap of the first of the outputs in progress, to all that see it. */
INLINE void add_column(quads_form form, const om_quads *args, const quads_unit *unit,
                       const ivec *weights, int64_t x, int tap, ivec (*sums)[PARTS]) {
    bvec rows[OM_QUADS_SIDE];
    bool inside = (uint64_t)x < (uint64_t)args->width;
    UNROLL for (int r = 0; r < form.side; r++) {
        int64_t at = x * args->channels;
        rows[r] = __builtin_expect(!inside, 0) ? bvec_splat(args->padding)
                  : form.twin ? bvec_load_halves(unit->rows[0][r] + at, unit->rows[1][r] + at)
                              : bvec_load(unit->rows[0][r] + at);
    }
    int count = (form.side + 3) / 4;
    int64_t last = tap / form.stride;
    UNROLL for (int64_t q = 0; q < count; q++) {
        ivec quads[PARTS];
        zip_rows(rows + 4 * q, (int)om_min(4, form.side - 4 * q), quads);
        UNROLL for (int64_t v = 0; v < PARTS; v++) {
            UNROLL for (int64_t i = 0; i <= last; i++) {
                ivec filter = weights[((tap - i * form.stride) * count + q) * PARTS + v];
                sums[i][v] = dot_quads(sums[i][v], quads[v], filter);
            }
        }
    }
}

INLINE bvec finish_zipped(const om_qconv_target *target, const ivec *sums) {
    fvec t[PARTS];
    UNROLL for (int64_t v = 0; v < PARTS; v++) {
        t[v] = scaled(target, ivec_to_floats(sums[v]), v * LANES);
    }
    if (target->finish.swish_scale != 0) {
        UNROLL for (int v = 0; v < PARTS; v++) {
            t[v] = swished(target, t[v]);
        }
    }
    return clamped(target, ivec_pack_zipped(ivec_round(t[0]), ivec_round(t[1]), ivec_round(t[2]),
                                            ivec_round(t[3])));
}

/* Each round reads the columns that complete one output. The first rounds complete none. */
INLINE void walk_line(quads_form form, om_quads args, quads_unit unit) {
    int pending = (form.side + form.stride - 1) / form.stride;
    ivec held[3 * PARTS]; /* A 3x3's weights stay in registers. */
    UNROLL for (int i = 0; i < 3 * PARTS; i++) {
        held[i] = unit.weights[i];
    }
    const ivec *weights = form.side == 3 ? held : unit.weights;
    ivec sums[OM_QUADS_SIDE][PARTS];
    UNROLL for (int i = 0; i < pending * PARTS; i++) {
        sums[i / PARTS][i % PARTS] = ivec_splat(0);
    }
    for (int64_t x = 1 - pending; x < args.outputs; x++) {
        UNROLL for (int64_t v = 0; v < PARTS; v++) {
            sums[pending - 1][v] = ivec_load(unit.target.start + v * LANES);
        }
        UNROLL for (int tap = form.side - form.stride; tap < form.side; tap++) {
            add_column(form, &args, &unit, weights, args.left + x * form.stride + tap, tap, sums);
        }
        if (x >= 0) {
            bvec bytes = finish_zipped(&unit.target, sums[0]);
            UNROLL for (int64_t half = 0; half <= form.twin; half++) {
                bvec_store_quarters(unit.results[half] + x * args.channels, bytes, 2 * half,
                                    form.twin ? 2 : 4);
            }
        }
        UNROLL for (int i = 0; i < (pending - 1) * PARTS; i++) {
            sums[i / PARTS][i % PARTS] = sums[i / PARTS + 1][i % PARTS];
        }
    }
}

INLINE void walk_unit(quads_form form, const om_quads *args, int64_t index, int64_t channel,
                      int line) {
    quads_unit unit = {.weights = (const ivec *)args->weights +
                                  index * form.side * ((form.side + 3) / 4) * PARTS,
                       .target = om_qconv_target_at(args->target, 0, index * VECTOR_BYTES)};
    UNROLL for (int half = 0; half <= form.twin; half++) {
        UNROLL for (int r = 0; r < form.side; r++) {
            unit.rows[half][r] = args->rows[line + half][r] + channel;
        }
        unit.results[half] = args->results[line + half] + channel;
    }
    walk_line(form, *args, unit);
}

INLINE void walk_units(const om_quads *args, int side, int stride) {
    int64_t whole = args->channels / VECTOR_BYTES;
    int lines = args->results[0] == args->results[1] ? 1 : 2;
    for (int64_t index = args->first_unit; index < args->end_unit; index++) {
        int64_t channel = om_quads_first_channel(args->channels, VECTOR_BYTES, index);
        for (int line = 0; index < whole && line < lines; line++) {
            walk_unit((quads_form){side, stride, false}, args, index, channel, line);
        }
        if (index >= whole) {
            walk_unit((quads_form){side, stride, true}, args, index, channel, 0);
        }
    }
}

static void quads_lines(const om_quads *args) {
    if (args->side == 3 && args->stride == 1) {
        walk_units(args, 3, 1);
    } else if (args->side == 3) {
        walk_units(args, 3, 2);
    } else if (args->stride == 1) {
        walk_units(args, 5, 1);
    } else {
        walk_units(args, 5, 2);
    }
}
#endif

#endif
