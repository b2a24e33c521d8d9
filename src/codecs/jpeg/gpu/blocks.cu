/* Pass 8: decode, dequantise and transform the blocks that the region needs, one a thread. */
#include "codecs/jpeg/gpu/dc.h"
#include "codecs/jpeg/gpu/transform.h"
#include "codecs/jpeg/huffman.h"

typedef struct baseline_space {
    jpeg_table table;
    block_space blocks;
} baseline_space;

/* A component's needed block, in the stream. */
typedef struct stream_block {
    uint32_t number, rank; /* among all blocks, and among its component's */
} stream_block;

HR_INLINE stream_block find_in_stream(const hr_jpeg_job *job, const hr_jpeg_component *c,
                                      uint32_t index) {
    uint32_t columns = jpeg_plane_stride(c) / 8;
    uint32_t y = (uint32_t)c->blocks.top + index / columns,
             x = (uint32_t)c->blocks.left + index % columns;
    uint32_t down = (uint32_t)c->blocks_down, across = (uint32_t)c->blocks_across;
    uint32_t mcu = y * job->mcus_across + x, in_mcu = 0;
    if (down * across > 1) { /* a division takes as long as a symbol does */
        mcu = y / down * job->mcus_across + x / across;
        in_mcu = y % down * across + x % across;
    }
    stream_block block = {mcu * job->blocks_in_mcu + c->first_in_mcu + in_mcu,
                          mcu * down * across + in_mcu};
    return block;
}

/* Returns false for a block that runs past its 64 values, or has an unsafe one. */
HR_INLINE bool decode_block(const hr_jpeg_job *job, uint32_t component, stream_block block,
                            const jpeg_table *table, block_space *space, uint32_t thread) {
    const uint32_t dc_bits = dc_notes_of(job, &job->components[component])[block.rank].bits;
    jpeg_eager_reader reader =
        jpeg_eager_reader_at(jpeg_words(job), jpeg_block_starts(job)[block.number] + dc_bits);
    for (int i = 0; i < 32; i++)
        space->coefficients[i][thread].both = 0;
    uint32_t excess = put_coefficient(space, thread, 0, dc_value(job, component, block.rank));
    uint32_t zigzag = 0, symbol;
    do {
        const uint32_t window = jpeg_eager_peek(&reader);
        symbol = jpeg_look_up(table, window);
        zigzag += jpeg_symbol_advance(symbol);
        jpeg_eager_move_to(&reader, reader.position + jpeg_symbol_bits(symbol));
        if (zigzag < 64)
            excess |= put_coefficient(space, thread, zigzag, jpeg_symbol_value(symbol, window));
    } while (zigzag < 63);
    return !excess && reader.position <= jpeg_progress_of(job)->stream_bits &&
           (zigzag == 63 || !jpeg_symbol_value_bits(symbol));
}

HR_INLINE void make_blocks(const hr_jpeg_job *job, uint32_t group, baseline_space *space) {
    if (!jpeg_is_indexed(job))
        return;
    const uint32_t component = find_group_component(job, &group);
    const hr_jpeg_component *c = &job->components[component];
    hr_block_copy(&space->table, &jpeg_tables(job)[c->table_owner].ac, sizeof(jpeg_table));
    load_steps(job, c, &space->blocks);
    hr_barrier();
    uint32_t first = group * BLOCK_THREADS;
    int count = hr_min((int)(needed_blocks_of(c) - first), BLOCK_THREADS);
    HR_PARALLEL_FOR (i, count)
        if (!decode_block(job, component, find_in_stream(job, c, first + i), &space->table,
                          &space->blocks, i))
            jpeg_progress_of(job)->bad_values = 1;
    transform_group(job, c, first, count, &space->blocks);
}

HR_WIDE_PASS(hr_jpeg_blocks_pass, hr_jpeg_job, baseline_space, BLOCK_THREADS, 80,
             count_block_groups, make_blocks);
