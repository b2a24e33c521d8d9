/* Pass 7: decode, dequantise and transform the blocks that the region needs, one a thread. */
#include "codecs/jpeg/gpu/transform.h"
#include "codecs/jpeg/huffman.h"

typedef struct baseline_space {
    jpeg_table table;
    block_space blocks;
} baseline_space;

/* The sum of a component's DC differences, from the start of the image to a block. */
HR_INLINE uint32_t dc_sum_at(const hr_jpeg_job *job, uint32_t component, jpeg_block block) {
    uint32_t piece = (block.ac_position - block.dc_bits) / JPEG_PIECE_BITS;
    return jpeg_dc_sums(job)[component * job->max_pieces + piece] + block.dc_sum;
}

/* A restart sets the prediction back to zero. */
HR_INLINE int dc_value(const hr_jpeg_job *job, uint32_t component, uint32_t number) {
    const jpeg_block *blocks = jpeg_blocks(job);
    const hr_jpeg_component *c = &job->components[component];
    uint32_t sum = dc_sum_at(job, component, blocks[number]);
    if (number >= job->blocks_in_interval) {
        uint32_t previous_mcu = number - number % job->blocks_in_interval - job->blocks_in_mcu;
        uint32_t last = c->first_in_mcu + (uint32_t)(c->blocks_across * c->blocks_down) - 1;
        sum -= dc_sum_at(job, component, blocks[previous_mcu + last]);
    }
    return (int16_t)sum;
}

/* Returns false for a block that runs past its 64 values, or has an unsafe one. */
HR_INLINE bool decode_block(const hr_jpeg_job *job, uint32_t component, uint32_t number,
                            const jpeg_table *table, block_space *space, uint32_t thread) {
    jpeg_reader reader = jpeg_reader_at(jpeg_words(job), jpeg_blocks(job)[number].ac_position);
    uint32_t stream_bits = jpeg_progress_of(job)->stream_bits;
    for (int i = 0; i < 32; i++)
        space->coefficients[i][thread].both = 0;
    uint32_t excess = put_coefficient(space, thread, 0, dc_value(job, component, number));
    for (uint32_t zigzag = 0; zigzag < 63;) {
        uint32_t window = jpeg_peek(&reader), symbol = jpeg_look_up(table, window);
        uint32_t next = reader.position + jpeg_symbol_bits(symbol);
        zigzag += jpeg_symbol_advance(symbol);
        if (next > stream_bits)
            return false;
        if (zigzag > 63)
            return !excess && !jpeg_symbol_value_bits(symbol);
        excess |= put_coefficient(space, thread, zigzag, jpeg_symbol_value(symbol, window));
        jpeg_move_to(&reader, next);
    }
    return !excess;
}

/* The place in the stream of a component's needed block `index`. */
HR_INLINE uint32_t block_number(const hr_jpeg_job *job, const hr_jpeg_component *c,
                                uint32_t index) {
    uint32_t columns = jpeg_plane_stride(c) / 8;
    uint32_t y = (uint32_t)c->blocks.top + index / columns,
             x = (uint32_t)c->blocks.left + index % columns;
    uint32_t down = (uint32_t)c->blocks_down, across = (uint32_t)c->blocks_across;
    uint32_t mcu = y / down * job->mcus_across + x / across;
    return mcu * job->blocks_in_mcu + c->first_in_mcu + y % down * across + x % across;
}

HR_INLINE void make_blocks(const hr_jpeg_job *job, uint32_t group, baseline_space *space) {
    if (!jpeg_is_indexed(job))
        return;
    const uint32_t component = find_group_component(job, &group);
    const hr_jpeg_component *c = &job->components[component];
    hr_block_copy(&space->table, &jpeg_tables(job)[c->ac_table].codes, sizeof(jpeg_table));
    load_steps(job, c, &space->blocks);
    hr_barrier();
    uint32_t first = group * BLOCK_THREADS;
    int count = hr_min((int)(needed_blocks_of(c) - first), BLOCK_THREADS);
    HR_PARALLEL_FOR (i, count)
        if (!decode_block(job, component, block_number(job, c, first + i), &space->table,
                          &space->blocks, i))
            jpeg_progress_of(job)->bad_values = 1;
    transform_group(job, c, first, count, &space->blocks);
}

HR_WIDE_PASS(hr_jpeg_blocks_pass, hr_jpeg_job, baseline_space, BLOCK_THREADS, 80,
             count_block_groups, make_blocks);
