/* Pass 7: decode, dequantise and transform the blocks that the region needs, one a thread. */
#include "codecs/jpeg/huffman.h"

enum { BLOCK_THREADS = 128 };

/* Element [i][thread], so that each thread keeps to one bank. */
typedef union coefficient_pair {
    int16_t values[2];
    uint32_t both;
} coefficient_pair;

typedef struct block_space {
    jpeg_table table;
    uint32_t steps[64]; /* for each zig-zag index: the quantiser times 64, plus the natural index */
    coefficient_pair coefficients[32][BLOCK_THREADS];
} block_space;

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

/* Zero only if `value` is safe. */
HR_INLINE uint32_t excess_of(int value) {
    return (uint32_t)(value < 0 ? -value : value) & ~(uint32_t)JPEG_LARGEST_SAFE_VALUE;
}

HR_INLINE uint32_t put_coefficient(block_space *space, uint32_t thread, uint32_t zigzag,
                                   int value) {
    uint32_t step = space->steps[zigzag];
    value *= (int)(step >> 6);
    space->coefficients[step % 64 / 2][thread].values[step % 2] = (int16_t)value;
    return excess_of(value);
}

/* Returns false for a block that runs past its 64 values, or has an unsafe one. */
HR_INLINE bool decode_block(const hr_jpeg_job *job, uint32_t component, uint32_t number,
                            block_space *space, uint32_t thread) {
    jpeg_reader reader = jpeg_reader_at(jpeg_words(job), jpeg_blocks(job)[number].ac_position);
    uint32_t stream_bits = jpeg_progress_of(job)->stream_bits;
    for (int i = 0; i < 32; i++)
        space->coefficients[i][thread].both = 0;
    uint32_t excess = put_coefficient(space, thread, 0, dc_value(job, component, number));
    for (uint32_t zigzag = 0; zigzag < 63;) {
        uint32_t window = jpeg_peek(&reader), symbol = jpeg_look_up(&space->table, window);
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

HR_INLINE bool transform_block(const block_space *space, uint32_t thread, uint8_t *to,
                               uint32_t stride) {
    int v[64];
    uint32_t excess = 0;
    HR_UNROLL
    for (int i = 0; i < 64; i++)
        v[i] = (int16_t)(space->coefficients[i / 2][thread].both >> (i % 2 * 16));
    HR_UNROLL
    for (int column = 0; column < 8; column++)
        jpeg_inverse_transform(v + column, 8, 1 << 10, 11);
    HR_UNROLL
    for (int i = 0; i < 64; i++)
        excess |= excess_of(v[i]);
    if (excess)
        return false;
    HR_UNROLL
    for (size_t row = 0; row < 8; row++) {
        jpeg_inverse_transform(v + 8 * row, 1, (1 << 17) + (128 << 18), 18);
        *(uint64_t *)(to + row * stride) =
            hr_pack_bytes(v + 8 * row) | (uint64_t)hr_pack_bytes(v + 8 * row + 4) << 32;
    }
    return true;
}

HR_INLINE uint32_t needed_blocks_of(const hr_jpeg_component *c) {
    return (uint32_t)((c->blocks.bottom - c->blocks.top) * (c->blocks.right - c->blocks.left));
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

HR_INLINE uint8_t *block_samples(const hr_jpeg_job *job, const hr_jpeg_component *c,
                                 uint32_t index) {
    uint32_t stride = jpeg_plane_stride(c), row = index / (stride / 8),
             column = index % (stride / 8);
    return (uint8_t *)job->base.scratch + c->plane_at + 8 * ((size_t)row * stride + column);
}

HR_INLINE uint32_t groups_of(const hr_jpeg_component *c) {
    return hr_divide_up(needed_blocks_of(c), BLOCK_THREADS);
}

HR_INLINE uint32_t count_block_groups(const hr_jpeg_job *job) {
    uint32_t groups = 0;
    for (int i = 0; i < job->output_components; i++)
        groups += groups_of(&job->components[i]);
    return groups;
}

/* A group keeps to one component: it needs one table, and its blocks take about equally long. */
HR_INLINE void make_blocks(const hr_jpeg_job *job, uint32_t group, block_space *space) {
    if (!jpeg_is_indexed(job))
        return;
    uint32_t component = 0;
    while (group >= groups_of(&job->components[component]))
        group -= groups_of(&job->components[component++]);
    const hr_jpeg_component *c = &job->components[component];
    hr_block_copy(&space->table, &jpeg_tables(job)[c->ac_table].codes, sizeof(jpeg_table));
    HR_PARALLEL_FOR (i, 64)
        space->steps[i] = jpeg_quantizer(job, c, i) << 6 | jpeg_natural_order[i];
    hr_barrier();
    uint32_t first = group * BLOCK_THREADS;
    int count = hr_min((int)(needed_blocks_of(c) - first), BLOCK_THREADS);
    HR_PARALLEL_FOR (i, count)
        if (!decode_block(job, component, block_number(job, c, first + i), space, i))
            jpeg_progress_of(job)->bad_values = 1;
    hr_barrier(); /* threads leave the loop above one by one, and must transform together */
    HR_PARALLEL_FOR (i, count)
        if (!transform_block(space, i, block_samples(job, c, first + i), jpeg_plane_stride(c)))
            jpeg_progress_of(job)->bad_values = 1;
}

HR_WIDE_PASS(hr_jpeg_blocks_pass, hr_jpeg_job, block_space, BLOCK_THREADS, 80, count_block_groups,
             make_blocks);
