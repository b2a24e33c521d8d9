/* Passes 1 and 2: build the Huffman tables, and find where each needed block starts in each scan.
 *
 * To follow a scan, a block needs only the mask of its values that are not 0, which the scans
 * before it have made. So all of a file's scans are walked at once, each a row behind the one
 * before it. */
#include "codecs/jpeg/gpu/progressive/bands.h"

/* A scan has a warp to itself, so that its one thread never waits for another's branches. */
enum { SCANS_AT_ONCE = 10 };

HR_INLINE uint32_t count_progressive_tables(const hr_progressive_job *job) {
    return (uint32_t)job->table_count;
}

/* In an AC scan, a symbol without a value is followed by the length of its end-of-band run. */
HR_INLINE void build_progressive_table(const hr_progressive_job *job, uint32_t index,
                                       hr_unshared *shared) {
    jpeg_table *table = progressive_table(job, index);
    const uint8_t *counts = jpeg_file(&job->jpeg) + job->tables[index].counts_at;
    jpeg_describe_codes(table, counts, job->tables[index].is_ac);
    hr_barrier();
    uint32_t symbols = 0;
    for (int i = 0; i < 16; i++)
        symbols += counts[i];
    HR_PARALLEL_FOR (i, symbols)
        if (jpeg_symbol_advance(table->symbols[i]) == JPEG_END_OF_BLOCK)
            table->symbols[i] = (uint16_t)jpeg_symbol(jpeg_symbol_bits(table->symbols[i]),
                                                      counts[16 + i] >> 4, JPEG_END_OF_BLOCK);
    jpeg_fill_quick(table);
}

HR_PASS(hr_progressive_tables_pass, hr_progressive_job, hr_unshared, JPEG_THREADS,
        count_progressive_tables, build_progressive_table);

/* Where a scan's walk has got to. */
typedef struct scan_walk {
    uint32_t position, empty;
    uint32_t dc_sums[3];
    bool is_damaged;
} scan_walk;

typedef struct scan_walks {
    scan_walk items[HR_PROGRESSIVE_MAX_SCANS];
} scan_walks;

/* The block's index among those of its component that the region needs, or -1. */
HR_INLINE int needed_index(hr_rect needed, int row, int column) {
    if (row < needed.top || row >= needed.bottom || column < needed.left || column >= needed.right)
        return -1;
    return (row - needed.top) * (needed.right - needed.left) + column - needed.left;
}

/* Takes the blocks of the scan's component number `slot` in one MCU. */
HR_INLINE void walk_dc_blocks(const hr_progressive_job *job, const hr_progressive_scan *scan,
                              int slot, int row, int column, jpeg_reader *bits, scan_walk *walk) {
    const uint32_t component = scan->components[slot];
    const hr_jpeg_component *c = &job->jpeg.components[component];
    const int down = scan->component_count == 1 ? 1 : c->blocks_down,
              across = scan->component_count == 1 ? 1 : c->blocks_across;
    const jpeg_table *table = progressive_table(job, scan->table + (uint32_t)slot);
    for (int y = row * down; y < (row + 1) * down; y++)
        for (int x = column * across; x < (column + 1) * across; x++) {
            const uint32_t window = jpeg_peek(bits), symbol = jpeg_look_up(table, window);
            walk->is_damaged |= jpeg_symbol_advance(symbol) == JPEG_NO_SUCH_CODE;
            walk->dc_sums[slot] += (uint32_t)jpeg_symbol_value(symbol, window);
            jpeg_move_to(bits, bits->position + jpeg_symbol_bits(symbol));
            const int index =
                (int)component < job->jpeg.output_components ? needed_index(c->blocks, y, x) : -1;
            if (index >= 0)
                progressive_dc(job, component)[index] =
                    (int16_t)(walk->dc_sums[slot] << scan->shift);
        }
}

HR_INLINE void walk_dc_row(const hr_progressive_job *job, const hr_progressive_scan *scan, int row,
                           scan_walk *walk) {
    const uint32_t columns = scan->component_count == 1
                                 ? progressive_columns(&job->jpeg.components[scan->components[0]])
                                 : job->jpeg.mcus_across;
    jpeg_reader bits = jpeg_reader_at(progressive_words(job), walk->position);
    for (int column = 0; column < (int)columns && bits.position <= scan->end; column++)
        for (int slot = 0; slot < scan->component_count; slot++)
            walk_dc_blocks(job, scan, slot, row, column, &bits, walk);
    walk->position = bits.position;
}

HR_INLINE void walk_ac_row(const hr_progressive_job *job, const hr_progressive_scan *original,
                           int row, scan_walk *walk) {
    const hr_progressive_scan scan = *original; /* so that stores do not make it be read again */
    const hr_jpeg_component *c = &job->jpeg.components[scan.components[0]];
    const hr_rect needed = c->blocks;
    const int columns = (int)progressive_columns(c);
    uint64_t *masks = (uint64_t *)(job->jpeg.base.scratch + job->masks_at[scan.components[0]]) +
                      (size_t)row * (size_t)columns;
    uint32_t *places = progressive_places(job, &scan);
    band_reader reader = band_reader_at(job, &scan, walk->position, walk->empty);
    uint64_t next_mask = scan.delay ? masks[0] : 0;
    for (int column = 0; column < columns && reader.bits.position <= scan.end; column++) {
        const uint64_t mask = next_mask;
        const int index = needed_index(needed, row, column);
        next_mask = scan.delay && column + 1 < columns ? masks[column + 1] : 0; /* loaded early */
        if (index >= 0)
            places[index] = reader.bits.position | (reader.empty ? PROGRESSIVE_IN_RUN : 0);
        masks[column] = mask | (scan.refines ? refine_band(&reader, mask) : begin_band(&reader));
    }
    walk->position = reader.bits.position;
    walk->empty = reader.empty;
    walk->is_damaged |= reader.is_damaged;
}

HR_INLINE uint32_t one_block_for_scans(const hr_progressive_job *job) {
    return 1;
}

/* Once a scan is damaged, those after it may follow wrong masks, but stay within their own bits. */
HR_INLINE void walk_scans(const hr_progressive_job *job, uint32_t block, scan_walks *walks) {
    HR_PARALLEL_FOR (i, job->scan_count) {
        const scan_walk fresh = {job->scans[i].begin, 0, {0, 0, 0}, false};
        walks->items[i] = fresh;
    }
    hr_barrier();
    for (uint32_t step = 0; step < job->steps; step++) {
        HR_PARALLEL_FOR (thread, job->scan_count * HR_WARP_SIZE) {
            const hr_progressive_scan *scan = &job->scans[thread / HR_WARP_SIZE];
            if (thread % HR_WARP_SIZE || step < scan->delay || step - scan->delay >= scan->rows)
                continue;
            if (scan->first)
                walk_ac_row(job, scan, (int)(step - scan->delay),
                            &walks->items[thread / HR_WARP_SIZE]);
            else if (!scan->refines)
                walk_dc_row(job, scan, (int)step, &walks->items[thread / HR_WARP_SIZE]);
        }
        hr_barrier();
    }
    HR_PARALLEL_FOR (once, 1) {
        jpeg_progress progress = {0, 0, 0, 0, 0};
        for (int i = 0; i < job->scan_count; i++)
            progress.bad_codes |=
                walks->items[i].is_damaged || walks->items[i].position > job->scans[i].end;
        *jpeg_progress_of(&job->jpeg) = progress;
    }
}

HR_PASS(hr_progressive_walk_pass, hr_progressive_job, scan_walks, SCANS_AT_ONCE *HR_WARP_SIZE,
        one_block_for_scans, walk_scans);
