// A product in f16 by cooperative matrices, which are SIDE by SIDE. a is along the depth, and b
// comes from load_halves. The group is ACROSS * DOWN full subgroups.
#include "splits.glsl"

CONSTANT(10, DOWN);
CONSTANT(11, SIDE);
const int TILE_ROWS = SIDE * DOWN * ROW_PARTS;
const int TILE_COLUMNS = SIDE * ACROSS * COLUMN_PARTS;
const int GROUP = int(gl_WorkGroupSize.x);
const int A_LOADS = (TILE_ROWS * STEP / 4 + GROUP - 1) / GROUP;
const int B_LOADS = (TILE_COLUMNS * STEP / 4 + GROUP - 1) / GROUP;

// Lines have 16 bytes of padding, against bank conflicts.
const int A_LINE = STEP / 4 + 2;
const int B_LINE = TILE_COLUMNS / 4 + 2;
shared uvec2 a_tile[TILE_ROWS * A_LINE];
shared uvec2 b_tile[STEP * B_LINE];
shared vec4 finished[ACROSS * DOWN * SIDE * SIDE / 4];

#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, SIDE, SIDE, use>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor

vec4 a_next[A_LOADS];
uvec2 b_next[B_LOADS];

void fetch(share own, int k) {
    FOR(i, A_LOADS) {
        int row = THREAD + i * THREADS;
        int depth = k + 4 * take(row, STEP / 4);
        a_next[i] = vec4(0);
        if (row < TILE_ROWS && own.row + row < ROWS && depth < own.end) {
            a_next[i] = load_a(own.batch, own.row + row, depth);
        }
    }
    FOR(i, B_LOADS) {
        int line = THREAD + i * THREADS;
        int column = own.column + 4 * take(line, TILE_COLUMNS / 4);
        b_next[i] = uvec2(0);
        if (line < STEP && column < COLUMNS && k + line < own.end) {
            b_next[i] = load_halves(own.batch, k + line, column);
        }
    }
}

void publish() {
    FOR(i, A_LOADS) {
        int row = THREAD + i * THREADS;
        int quad = take(row, STEP / 4);
        if (row < TILE_ROWS) {
            a_tile[row * A_LINE + quad] = to_halves(a_next[i]);
        }
    }
    FOR(i, B_LOADS) {
        int line = THREAD + i * THREADS;
        int quad = take(line, TILE_COLUMNS / 4);
        if (line < STEP) {
            b_tile[line * B_LINE + quad] = b_next[i];
        }
    }
}

void main() {
    share own = share_of(TILE_ROWS, TILE_COLUMNS);
    if (own.split >= splits) {
        return;
    }
    int down = int(gl_SubgroupID);
    int first_column = take(down, ACROSS) * COLUMN_PARTS * SIDE;
    int first_row = down * ROW_PARTS * SIDE;
    MATRIX(float, gl_MatrixUseAccumulator) sums[ROW_PARTS * COLUMN_PARTS];
    FOR(i, ROW_PARTS * COLUMN_PARTS) {
        sums[i] = MATRIX(float, gl_MatrixUseAccumulator)(0.0);
    }
    fetch(own, own.first);
    for (int k = own.first; k < own.end; k += STEP) {
        publish();
        barrier();
        fetch(own, k + STEP);
        FOR(i, STEP / SIDE) {
            MATRIX(float16_t, gl_MatrixUseA) a[ROW_PARTS];
            FOR(r, ROW_PARTS) {
                int at = (first_row + r * SIDE) * A_LINE + i * SIDE / 4;
                coopMatLoad(a[r], a_tile, at, A_LINE, BY_ROWS);
            }
            FOR(c, COLUMN_PARTS) {
                MATRIX(float16_t, gl_MatrixUseB) b;
                int at = i * SIDE * B_LINE + (first_column + c * SIDE) / 4;
                coopMatLoad(b, b_tile, at, B_LINE, BY_ROWS);
                FOR(r, ROW_PARTS) {
                    sums[r * COLUMN_PARTS + c] = coopMatMulAdd(a[r], b, sums[r * COLUMN_PARTS + c]);
                }
            }
        }
        barrier();
    }
    int own_quads = int(gl_SubgroupID) * SIDE * SIDE / 4;
    int lanes = THREADS / (ACROSS * DOWN);
    FOR(r, ROW_PARTS) {
        FOR(c, COLUMN_PARTS) {
            coopMatStore(sums[r * COLUMN_PARTS + c], finished, own_quads, SIDE / 4, BY_ROWS);
            subgroupBarrier();
            for (int i = int(gl_SubgroupInvocationID); i < SIDE * SIDE / 4; i += lanes) {
                int row = i;
                int column = first_column + c * SIDE + 4 * take(row, SIDE / 4);
                deliver(own, first_row + r * SIDE + row, column, finished[own_quads + i]);
            }
            subgroupBarrier();
        }
    }
}
