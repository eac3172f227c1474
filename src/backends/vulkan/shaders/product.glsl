// The start of every tiled product: BATCHES of a [ROWS, DEPTH] by b [DEPTH, COLUMNS].
//
// A shader includes this, defines the following, and includes tiles.glsl or matrices.glsl.
//   QUAD and SUM: vec4, or uvec4 and ivec4; SUM multiply_add(a's element, QUAD b, SUM)
//   QUAD load_a(batch, row, k): along the depth if A_ALONG_DEPTH is defined, or else along the rows
//   QUAD load_b(batch, k, column): along the columns
//   void store(batch, row, column, SUM): along the columns
//   partials and partial_results: an input and an output of SUMs, for a depth that is split
// Each is called only for a first element that is inside. a must be zero past the depth.
CONSTANT(1, ACROSS);       // Threads, or subgroups, along the columns.
CONSTANT(2, ROW_PARTS);    // Of four rows, or of one matrix, for each of them.
CONSTANT(3, COLUMN_PARTS);
CONSTANT(4, STEP);         // The depth that is in shared memory at a time.
CONSTANT(5, CONCLUDES);    // It adds up the splits and stores them, in place of multiplying.
CONSTANT(6, BATCHES);
CONSTANT(7, ROWS);
CONSTANT(8, COLUMNS);
CONSTANT(9, DEPTH);
layout(push_constant) uniform arguments { int splits, split_depth; };
