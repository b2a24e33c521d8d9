/* Pass 5: note where each block starts, as far as the region needs them, and check the codes. */
#include "codecs/jpeg/gpu/walker.h"

/* Returns false if the stream is damaged. */
HR_INLINE bool index_piece(const hr_jpeg_job *job, const table_space *space, uint32_t piece) {
    const uint32_t end = (piece + 1) * job->piece_bits, needed = job->needed_blocks;
    walker w = walker_at(job, space, piece, jpeg_entries(job)[piece]);
    w.blocks = jpeg_first_blocks(job)[piece];
    w.starts = jpeg_block_starts(job);
    while (w.blocks + !w.zigzag <= needed) {
        const uint32_t past_interval = (w.interval + 1) * job->blocks_in_interval;
        w.block_limit = past_interval < needed ? past_interval : needed;
        walk_in_interval(&w, end, true);
        if (w.position >= end || w.blocks + !w.zigzag > needed)
            break;
        if (w.is_at_limit || w.zigzag || w.blocks != past_interval || !walker_restart(&w))
            return false;
    }
    return !w.has_bad_code;
}

HR_INLINE uint32_t count_piece_groups(const hr_jpeg_job *job) {
    return hr_divide_up(job->max_pieces, WALK_THREADS);
}

HR_INLINE int pieces_in_group(const hr_jpeg_job *job, uint32_t group) {
    return hr_clamp((int)jpeg_piece_count(job) - (int)(group * WALK_THREADS), 0, WALK_THREADS);
}

HR_INLINE void index_pieces(const hr_jpeg_job *job, uint32_t group, table_space *space) {
    if (!jpeg_is_settled(job))
        return;
    load_tables(job, space);
    HR_PARALLEL_FOR (i, pieces_in_group(job, group))
        if (!index_piece(job, space, group * WALK_THREADS + i))
            jpeg_progress_of(job)->bad_codes = 1;
}

HR_PASS(hr_jpeg_index_pass, hr_jpeg_job, table_space, WALK_THREADS, count_piece_groups,
        index_pieces);
