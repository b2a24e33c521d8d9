/* Passes 1 and 2: take stuffed zeros and restart markers out of the scan, note where each restart
 * interval ends, and build the Huffman tables. */
#include "codecs/jpeg/gpu/hops.h"

/* Groups are aligned in memory, so the first and last may reach a little outside the scan. */
enum { GROUP_BYTES = sizeof(hr_quad), CHUNK_GROUPS = JPEG_CHUNK_BYTES / GROUP_BYTES };

typedef struct chunk_space {
    uint32_t masks[CHUNK_GROUPS];  /* bytes to keep, and above them the restart markers' FFs */
    uint32_t counts[CHUNK_GROUPS]; /* of those two kinds, in the same halves */
    uint32_t end;                  /* of the scan in the file, if this chunk has it */
    hr_scan_space scan;
} chunk_space;

/* Where a group starts in the file. The first may start before the file does. */
HR_INLINE int group_position(const hr_jpeg_job *job, uint32_t chunk, uint32_t group) {
    int misalignment = (int)((uintptr_t)(jpeg_file(job) + job->scan_at) % GROUP_BYTES);
    return (int)(job->scan_at + chunk * JPEG_CHUNK_BYTES + group * GROUP_BYTES) - misalignment;
}

/* The bytes of the group at `position` that come before `limit`. */
HR_INLINE uint32_t bytes_before(int position, uint32_t limit) {
    return (1U << hr_clamp((int)limit - position, 0, GROUP_BYTES)) - 1;
}

HR_INLINE uint32_t find_ff_bytes(const hr_quad *group) {
    uint32_t mask = 0;
    HR_UNROLL
    for (int i = 0; i < GROUP_BYTES / 4; i++) {
        uint32_t word = group->words[i];
        uint32_t top_bits = word & ((word & 0x7F7F7F7F) + 0x01010101) & 0x80808080;
        mask |= (top_bits * 0x00204081 >> 28) << (4 * i);
    }
    return mask;
}

HR_INLINE uint32_t classify_group(const hr_jpeg_job *job, int position, uint32_t *end) {
    const uint8_t *file = jpeg_file(job);
    /* The file's last byte is left out: it is not data if the scan has an end. */
    uint32_t inside =
        bytes_before(position, job->file_bytes - 1) & ~bytes_before(position, job->scan_at);
    if (!inside)
        return 0;
    hr_quad group = *(const hr_quad *)(file + position);
    uint32_t ff = find_ff_bytes(&group) & inside, restarts = 0;
    uint32_t follows_ff = ff << 1 | (position > (int)job->scan_at && file[position - 1] == 0xFF);
    for (; ff; ff &= ff - 1) {
        uint32_t byte = hr_lowest_bit(ff), next = file[position + (int)byte + 1];
        if ((next & 0xF8) == 0xD0)
            restarts |= 1U << byte;
        else if (next)
            hr_atomic_min(end, (uint32_t)position + byte);
    }
    return (inside & ~follows_ff & ~restarts) | restarts << 16;
}

/* Fills `space`, with the counts as running sums, and returns their total. */
HR_INLINE uint32_t classify_chunk(const hr_jpeg_job *job, uint32_t chunk, chunk_space *space) {
    HR_PARALLEL_FOR (i, 1)
        space->end = job->file_bytes;
    hr_barrier();
    HR_PARALLEL_FOR (i, CHUNK_GROUPS)
        space->masks[i] = classify_group(job, group_position(job, chunk, i), &space->end);
    hr_barrier();
    HR_PARALLEL_FOR (i, CHUNK_GROUPS) {
        uint32_t in_scan = bytes_before(group_position(job, chunk, i), space->end);
        uint32_t mask = space->masks[i] & (in_scan | in_scan << 16);
        space->masks[i] = mask;
        space->counts[i] = hr_count_bits(mask & 0xFFFF) | hr_count_bits(mask >> 16) << 16;
    }
    return hr_block_scan(space->counts, CHUNK_GROUPS, &space->scan);
}

HR_INLINE void measure_chunk(const hr_jpeg_job *job, uint32_t chunk, chunk_space *space) {
    uint32_t total = classify_chunk(job, chunk, space);
    HR_PARALLEL_FOR (i, 1) {
        jpeg_chunk measured = {total & 0xFFFF, total >> 16, space->end < job->file_bytes};
        jpeg_progress fresh = {0, 0, 0, 0, 0};
        jpeg_chunks(job)[chunk] = measured;
        if (chunk == 0)
            *jpeg_progress_of(job) = fresh;
    }
}

typedef union measure_space {
    code_space codes;
    chunk_space chunk;
} measure_space;

HR_INLINE uint32_t count_tables_and_chunks(const hr_jpeg_job *job) {
    return (uint32_t)job->component_count + job->max_chunks;
}

HR_INLINE void build_or_measure(const hr_jpeg_job *job, uint32_t block, measure_space *space) {
    if (block < (uint32_t)job->component_count)
        build_component_tables(job, block, &space->codes);
    else
        measure_chunk(job, block - (uint32_t)job->component_count, &space->chunk);
}

HR_PASS(hr_jpeg_measure_pass, hr_jpeg_job, measure_space, JPEG_THREADS, count_tables_and_chunks,
        build_or_measure);

enum { STREAM_PADDING = 12 };

typedef struct unstuff_space {
    chunk_space chunk;
    jpeg_chunk before; /* the sum of the chunks before this one */
    /* This chunk's part of the stream, from the start of the word that holds its first byte. */
    uint32_t staged[(JPEG_CHUNK_BYTES + STREAM_PADDING) / 4 + 1];
} unstuff_space;

HR_INLINE void sum_chunks_before(const hr_jpeg_job *job, uint32_t chunk, jpeg_chunk *sum) {
    HR_PARALLEL_FOR (i, 1)
        sum->kept_bytes = sum->restarts = sum->has_end = 0;
    hr_barrier();
    HR_PARALLEL_FOR (i, chunk) {
        jpeg_chunk earlier = jpeg_chunks(job)[i];
        hr_atomic_add(&sum->kept_bytes, earlier.kept_bytes);
        hr_atomic_add(&sum->restarts, earlier.restarts);
        hr_atomic_add(&sum->has_end, earlier.has_end);
    }
    hr_barrier();
}

HR_INLINE void note_restarts(const hr_jpeg_job *job, int position, uint32_t mask,
                             uint32_t stream_byte, uint32_t interval) {
    for (uint32_t restarts = mask >> 16; restarts; restarts &= restarts - 1, interval++) {
        uint32_t byte = hr_lowest_bit(restarts);
        uint32_t number = jpeg_file(job)[position + (int)byte + 1] & 7U;
        if (interval + 1 < job->interval_count && number == interval % 8)
            jpeg_interval_ends(job)[interval] =
                8 * (stream_byte + hr_count_bits(mask & ((1U << byte) - 1)));
        else
            jpeg_progress_of(job)->bad_markers = 1;
    }
}

HR_INLINE void stage_group(const hr_jpeg_job *job, uint32_t chunk, uint32_t index,
                           unstuff_space *space) {
    uint32_t mask = space->chunk.masks[index], counts = space->chunk.counts[index];
    if (!mask)
        return;
    int position = group_position(job, chunk, index);
    hr_quad group = *(const hr_quad *)(jpeg_file(job) + position);
    uint32_t place = space->before.kept_bytes % 4 + (counts & 0xFFFF);
    HR_UNROLL
    for (int i = 0; i < GROUP_BYTES; i++)
        if (mask >> i & 1)
            ((uint8_t *)space->staged)[place++ ^ 3] = (uint8_t)(group.words[i / 4] >> (i % 4 * 8));
    note_restarts(job, position, mask, space->before.kept_bytes + (counts & 0xFFFF),
                  space->before.restarts + (counts >> 16));
}

/* The first and last words may be shared with the neighbouring chunks, so they go byte by byte. */
HR_INLINE void write_staged(const hr_jpeg_job *job, uint32_t bytes, const unstuff_space *space) {
    uint32_t *words = jpeg_words(job) + space->before.kept_bytes / 4;
    uint32_t begin = space->before.kept_bytes % 4, end = begin + bytes;
    HR_PARALLEL_FOR (i, hr_divide_up(end, 4)) {
        if (4 * i >= begin && 4 * i + 4 <= end) {
            words[i] = space->staged[i];
            continue;
        }
        for (uint32_t byte = 4 * i; byte < 4 * i + 4; byte++)
            if (byte >= begin && byte < end)
                ((uint8_t *)words)[byte ^ 3] = ((const uint8_t *)space->staged)[byte ^ 3];
    }
}

HR_INLINE void finish_stream(const hr_jpeg_job *job, uint32_t bytes, uint32_t restarts) {
    jpeg_progress_of(job)->stream_bits = 8 * bytes;
    jpeg_interval_ends(job)[job->interval_count - 1] = 8 * bytes;
    if (restarts + 1 != job->interval_count || bytes == 0)
        jpeg_progress_of(job)->bad_markers = 1;
}

HR_INLINE uint32_t count_chunks(const hr_jpeg_job *job) {
    return job->max_chunks;
}

HR_INLINE void unstuff_chunk(const hr_jpeg_job *job, uint32_t chunk, unstuff_space *space) {
    sum_chunks_before(job, chunk, &space->before);
    if (space->before.has_end)
        return;
    uint32_t total = classify_chunk(job, chunk, &space->chunk), kept = total & 0xFFFF;
    bool has_end = space->chunk.end < job->file_bytes;
    HR_PARALLEL_FOR (i, CHUNK_GROUPS)
        stage_group(job, chunk, i, space);
    HR_PARALLEL_FOR (i, STREAM_PADDING)
        ((uint8_t *)space->staged)[(space->before.kept_bytes % 4 + kept + i) ^ 3] = 0;
    hr_barrier();
    write_staged(job, has_end ? kept + STREAM_PADDING : kept, space);
    HR_PARALLEL_FOR (i, 1) {
        if (has_end)
            finish_stream(job, space->before.kept_bytes + kept,
                          space->before.restarts + (total >> 16));
        else if (chunk + 1 == job->max_chunks)
            jpeg_progress_of(job)->bad_markers = 1;
    }
}

HR_PASS(hr_jpeg_unstuff_pass, hr_jpeg_job, unstuff_space, JPEG_THREADS, count_chunks,
        unstuff_chunk);
