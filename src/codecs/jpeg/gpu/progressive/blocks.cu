/* Pass 3: gather each needed block's values from all the scans, and transform it. */
#include "codecs/jpeg/gpu/progressive/bands.h"

/* The position of the block's bit in a refinement of the DC, or 0 if the scan lacks its component.
 */
HR_INLINE uint32_t find_dc_bit(const hr_jpeg_job *jpeg, const hr_progressive_scan *scan,
                               uint32_t component, uint32_t y, uint32_t x) {
    const hr_jpeg_component *own = &jpeg->components[component];
    if (scan->component_count == 1)
        return scan->components[0] == component ? scan->begin + y * progressive_columns(own) + x
                                                : 0;
    const uint32_t down = (uint32_t)own->blocks_down, across = (uint32_t)own->blocks_across;
    uint32_t in_mcu = 0, first = 0;
    for (int slot = 0; slot < scan->component_count; slot++) {
        const hr_jpeg_component *c = &jpeg->components[scan->components[slot]];
        first = c == own ? scan->begin + in_mcu : first;
        in_mcu += (uint32_t)(c->blocks_across * c->blocks_down);
    }
    return first ? first + (y / down * jpeg->mcus_across + x / across) * in_mcu +
                       y % down * across + x % across
                 : 0;
}

/* `index` counts the component's needed blocks. Returns false if a value is not safe to transform.
 */
HR_INLINE bool gather_block(const hr_progressive_job *job, uint32_t component, uint32_t index,
                            block_space *space, uint32_t thread) {
    const hr_jpeg_component *c = &job->jpeg.components[component];
    const uint32_t columns = jpeg_plane_stride(c) / 8;
    const uint32_t y = (uint32_t)c->blocks.top + index / columns,
                   x = (uint32_t)c->blocks.left + index % columns;
    int dc = progressive_dc(job, component)[index];
    uint64_t mask = 0;
    for (int i = 0; i < 32; i++)
        space->coefficients[i][thread].both = 0;
    for (const hr_progressive_scan *scan = job->scans; scan < job->scans + job->scan_count;
         scan++) {
        if (scan->first && scan->components[0] == component) {
            const uint32_t place = progressive_places(job, scan)[index];
            band_reader reader =
                band_reader_at(job, scan, place % PROGRESSIVE_IN_RUN, place / PROGRESSIVE_IN_RUN);
            reader.values = space;
            reader.thread = thread;
            mask |= scan->refines ? refine_band(&reader, mask) : begin_band(&reader);
        } else if (!scan->first && scan->refines) {
            const uint32_t position = find_dc_bit(&job->jpeg, scan, component, y, x);
            dc |= position ? (int)progressive_bit(progressive_words(job), position) << scan->shift
                           : 0;
        }
    }
    uint32_t excess = put_coefficient(space, thread, 0, dc);
    for (; mask; mask &= mask - 1) {
        const uint32_t zigzag = hr_lowest_bit_64(mask);
        excess |= put_coefficient(space, thread, zigzag, *progressive_value(space, thread, zigzag));
    }
    return !excess;
}

HR_INLINE uint32_t count_progressive_groups(const hr_progressive_job *job) {
    return count_block_groups(&job->jpeg);
}

HR_INLINE void make_progressive_blocks(const hr_progressive_job *job, uint32_t group,
                                       block_space *space) {
    const hr_jpeg_job *jpeg = &job->jpeg;
    if (!jpeg_is_indexed(jpeg))
        return;
    const uint32_t component = find_group_component(jpeg, &group), first = group * BLOCK_THREADS;
    const hr_jpeg_component *c = &jpeg->components[component];
    const int count = hr_min((int)(needed_blocks_of(c) - first), BLOCK_THREADS);
    load_steps(jpeg, c, space);
    hr_barrier();
    HR_PARALLEL_FOR (i, count)
        if (!gather_block(job, component, first + i, space, i))
            jpeg_progress_of(jpeg)->bad_values = 1;
    transform_group(jpeg, c, first, count, space);
}

HR_PASS(hr_progressive_blocks_pass, hr_progressive_job, block_space, BLOCK_THREADS,
        count_progressive_groups, make_progressive_blocks);
