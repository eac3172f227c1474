// A product by register tiles. The next step's operands are loaded while this one's are multiplied.
// A thread's parts are a whole group apart, so that neighbours read neighbouring shared memory.
#include "splits.glsl"

CONSTANT(10, DOWN); // Threads along the rows.
const int TILE_ROWS = 4 * DOWN * ROW_PARTS;
const int TILE_COLUMNS = 4 * ACROSS * COLUMN_PARTS;
const int A_QUADS = TILE_ROWS * STEP / 4;
const int B_QUADS = TILE_COLUMNS * STEP / 4;
const int A_LOADS = (A_QUADS + ACROSS * DOWN - 1) / (ACROSS * DOWN);
const int B_LOADS = (B_QUADS + ACROSS * DOWN - 1) / (ACROSS * DOWN);

// A line of a has one quad of padding, against bank conflicts.
#ifdef A_ALONG_DEPTH
const int A_LINE = STEP / 4 + 1;
shared QUAD a_tile[TILE_ROWS * A_LINE];
#else
const int A_LINE = TILE_ROWS / 4 + 1;
shared QUAD a_tile[STEP * A_LINE];
#endif
shared QUAD b_tile[B_QUADS];

// The row and the depth of one of a tile's quads, in the order that they have in memory.
ivec2 a_place(int quad) {
#if defined(A_ALONG_DEPTH)
    int k = 4 * take(quad, STEP / 4);
    return ivec2(quad, k);
#elif defined(A_IN_BLOCKS)
    int k = take(quad, STEP);
    return ivec2(4 * quad, k);
#else
    int row = 4 * take(quad, TILE_ROWS / 4);
    return ivec2(row, quad);
#endif
}

int a_slot(ivec2 place) {
#ifdef A_ALONG_DEPTH
    return place.x * A_LINE + (place.y >> 2);
#else
    return place.y * A_LINE + (place.x >> 2);
#endif
}

QUAD a_next[A_LOADS];
QUAD b_next[B_LOADS];
SUM sums[4 * ROW_PARTS * COLUMN_PARTS];

void fetch(share own, int k) {
    FOR(i, A_LOADS) {
        int quad = THREAD + i * THREADS;
        ivec2 at = a_place(quad) + ivec2(own.row, k);
        a_next[i] = QUAD(0);
        if (quad < A_QUADS && at.x < ROWS && at.y < own.end) {
            a_next[i] = load_a(own.batch, at.x, at.y);
        }
    }
    FOR(i, B_LOADS) {
        int line = THREAD + i * THREADS;
        int column = own.column + 4 * take(line, TILE_COLUMNS / 4);
        b_next[i] = QUAD(0);
        if (line < STEP && column < COLUMNS && k + line < own.end) {
            b_next[i] = load_b(own.batch, k + line, column);
        }
    }
}

void publish() {
    FOR(i, A_LOADS) {
        if (A_QUADS % THREADS == 0 || THREAD + i * THREADS < A_QUADS) {
            a_tile[a_slot(a_place(THREAD + i * THREADS))] = a_next[i];
        }
    }
    FOR(i, B_LOADS) {
        if (B_QUADS % THREADS == 0 || THREAD + i * THREADS < B_QUADS) {
            b_tile[THREAD + i * THREADS] = b_next[i];
        }
    }
}

int own_row(int down, int r) {
#ifdef A_ALONG_DEPTH
    return r * DOWN + down;
#else
    return 4 * ((r >> 2) * DOWN + down) + (r & 3);
#endif
}

void multiply_four_deep(int down, int across, int first) {
    QUAD a[4 * ROW_PARTS];
    FOR(i, 4 * ROW_PARTS) {
#ifdef A_ALONG_DEPTH
        a[i] = a_tile[a_slot(ivec2(own_row(down, i), first))];
#else
        a[i] = a_tile[a_slot(ivec2(own_row(down, i & ~3), first + (i & 3)))];
#endif
    }
    FOR(k, 4) {
        FOR(c, COLUMN_PARTS) {
            QUAD b = b_tile[(first + k) * (TILE_COLUMNS / 4) + c * ACROSS + across];
            FOR(r, 4 * ROW_PARTS) {
                int i = r * COLUMN_PARTS + c;
#ifdef A_ALONG_DEPTH
                sums[i] = multiply_add(a[r][k], b, sums[i]);
#else
                sums[i] = multiply_add(a[(r & ~3) + k][r & 3], b, sums[i]);
#endif
            }
        }
    }
}

void main() {
    if (CONCLUDES != 0) {
        conclude();
        return;
    }
    share own = share_of(TILE_ROWS, TILE_COLUMNS);
    if (own.split >= splits) {
        return;
    }
    int down = THREAD;
    int across = take(down, ACROSS);
    FOR(i, 4 * ROW_PARTS * COLUMN_PARTS) {
        sums[i] = SUM(0);
    }
    fetch(own, own.first);
    for (int k = own.first; k < own.end; k += STEP) {
        publish();
        barrier();
        fetch(own, k + STEP);
        FOR(i, STEP / 4) {
            multiply_four_deep(down, across, 4 * i);
        }
        barrier();
    }
    FOR(r, 4 * ROW_PARTS) {
        FOR(c, COLUMN_PARTS) {
            deliver(own, own_row(down, r), 4 * (c * ACROSS + across), sums[r * COLUMN_PARTS + c]);
        }
    }
}
