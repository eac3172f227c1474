// A group's share of a product, and the way out for its sums.
struct share {
    int batch, split, row, column, first, end;
};

share share_of(int tile_rows, int tile_columns) {
    share own;
    own.split = group_index();
    own.column = take(own.split, (COLUMNS + tile_columns - 1) / tile_columns) * tile_columns;
    own.row = take(own.split, (ROWS + tile_rows - 1) / tile_rows) * tile_rows;
    own.batch = take(own.split, BATCHES);
    own.first = own.split * split_depth;
    own.end = min(DEPTH, own.first + split_depth);
    return own;
}

void deliver(share own, int row, int column, SUM sum) {
    row += own.row;
    column += own.column;
    if (row >= ROWS || column >= COLUMNS) {
        return;
    }
    if (splits == 1) {
        store(own.batch, row, column, sum);
    } else {
        int line = (own.split * BATCHES + own.batch) * ROWS + row;
        partial_results[line * quads(COLUMNS) + (column >> 2)] = sum;
    }
}

void conclude() {
    int count = BATCHES * ROWS * quads(COLUMNS);
    int index = thread_index();
    if (index < count) {
        SUM sum = partials[index];
        for (int split = 1; split < splits; split++) {
            sum += partials[split * count + index];
        }
        int column = 4 * take(index, quads(COLUMNS));
        int row = take(index, ROWS);
        store(index, row, column, sum);
    }
}
