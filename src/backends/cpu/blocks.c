#include "backends/cpu/blocks.h"

#include "core/arithmetic.h"

void om_blocks_cut(om_blocks *blocks, int64_t wanted_rows, int64_t least_rows, int threads) {
    int64_t units = om_ceil_div(blocks->run_rows, blocks->unit);
    int64_t count = om_min(units, om_ceil_div(blocks->run_rows, wanted_rows));
    int64_t most = om_min(units, blocks->run_rows / least_rows);
    for (int64_t even = count; even <= om_min(most, count + threads); even++) {
        if (even * blocks->runs % threads == 0) {
            count = even;
            break;
        }
    }
    if (count * blocks->runs < threads) {
        count = om_max(count, om_min(most, threads / blocks->runs));
    }
    blocks->blocks_per_run = count;
    blocks->block_rows = om_min(blocks->run_rows, om_ceil_div(units, count) * blocks->unit);
    blocks->row_blocks = count * blocks->runs;

    /* With several tasks a thread, one that falls behind can be helped. */
    int64_t wanted_tasks = threads > 1 ? 2 * (int64_t)threads : 1;
    int64_t cuts = om_max(om_ceil_div(blocks->strips, om_max(1, blocks->block_strips)),
                          om_ceil_div(wanted_tasks, blocks->row_blocks));
    blocks->block_strips = om_ceil_div(blocks->strips, cuts);
    blocks->strip_blocks = om_ceil_div(blocks->strips, blocks->block_strips);
}

static int64_t block_start(const om_blocks *blocks, int64_t index) {
    int64_t units = om_ceil_div(blocks->run_rows, blocks->unit);
    int64_t longer = units % blocks->blocks_per_run;
    int64_t start = units / blocks->blocks_per_run * index + om_min(index, longer);
    return om_min(blocks->run_rows, start * blocks->unit);
}

om_block om_block_of(const om_blocks *blocks, int64_t task) {
    om_block block = {.row_block = task / blocks->strip_blocks,
                      .first_strip = task % blocks->strip_blocks * blocks->block_strips};
    int64_t index = block.row_block % blocks->blocks_per_run;
    int64_t start = block_start(blocks, index);
    block.first_row = block.row_block / blocks->blocks_per_run * blocks->run_rows + start;
    block.rows = block_start(blocks, index + 1) - start;
    block.strips = om_min(blocks->block_strips, blocks->strips - block.first_strip);
    block.next_strip = (block.first_strip + block.strips) % blocks->strips;
    return block;
}

double om_blocks_cycles(const om_blocks *blocks, int64_t repeats, int threads, double per_row_block,
                        double per_task) {
    int64_t tasks = om_ceil_div(repeats * blocks->row_blocks * blocks->strip_blocks, threads);
    return (double)om_ceil_div(tasks, blocks->strip_blocks) * per_row_block +
           (double)tasks * per_task;
}
