/* Passes 6 and 7: add up the DC differences within groups of blocks, and then across the groups. */
#include "codecs/jpeg/gpu/dc.h"
#include "codecs/jpeg/huffman.h"

typedef struct dc_space {
    jpeg_dc_note own[JPEG_DC_GROUP]; /* whose sums are only each block's own difference */
    uint32_t sums[JPEG_DC_GROUP];
    hr_scan_space scan;
} dc_space;

HR_INLINE uint32_t dc_groups_of(const hr_jpeg_job *job, uint32_t component) {
    return hr_divide_up(job->needed_mcus * blocks_in_mcu_of(&job->components[component]),
                        JPEG_DC_GROUP);
}

HR_INLINE uint32_t count_dc_groups(const hr_jpeg_job *job) {
    uint32_t groups = 0;
    for (int i = 0; i < job->output_components; i++)
        groups += dc_groups_of(job, (uint32_t)i);
    return groups;
}

HR_INLINE void sum_dc_group(const hr_jpeg_job *job, uint32_t group, dc_space *space) {
    if (!jpeg_is_indexed(job))
        return;
    uint32_t component = 0;
    while (group >= dc_groups_of(job, component))
        group -= dc_groups_of(job, component++);
    const hr_jpeg_component *c = &job->components[component];
    const jpeg_table *table = &jpeg_tables(job)[c->table_owner].dc;
    const uint32_t *words = jpeg_words(job), *starts = jpeg_block_starts(job) + c->first_in_mcu;
    const uint32_t in_mcu = blocks_in_mcu_of(c), others_in_mcu = job->blocks_in_mcu - in_mcu;
    const uint32_t first = group * JPEG_DC_GROUP;
    const uint32_t count =
        (uint32_t)hr_min((int)(job->needed_mcus * in_mcu - first), JPEG_DC_GROUP);
    HR_PARALLEL_FOR (i, count) {
        const uint32_t rank = first + i;
        const jpeg_reader reader =
            jpeg_reader_at(words, starts[rank + rank / in_mcu * others_in_mcu]);
        const uint32_t window = jpeg_peek(&reader), symbol = jpeg_look_up(table, window);
        const jpeg_dc_note own = {(uint16_t)jpeg_symbol_value(symbol, window),
                                  (uint16_t)jpeg_symbol_bits(symbol)};
        space->own[i] = own;
        space->sums[i] = own.sum;
    }
    const uint32_t total = hr_block_scan(space->sums, count, &space->scan);
    jpeg_dc_note *notes = dc_notes_of(job, c) + first;
    HR_PARALLEL_FOR (i, count) {
        const jpeg_dc_note note = {(uint16_t)(space->sums[i] + space->own[i].sum),
                                   space->own[i].bits};
        notes[i] = note;
    }
    HR_PARALLEL_FOR (i, 1)
        dc_totals_of(job, component)[group] = total;
}

HR_PASS(hr_jpeg_dc_pass, hr_jpeg_job, dc_space, JPEG_THREADS, count_dc_groups, sum_dc_group);

HR_INLINE uint32_t count_output_components(const hr_jpeg_job *job) {
    return (uint32_t)job->output_components;
}

HR_INLINE void sum_dc_totals(const hr_jpeg_job *job, uint32_t component, hr_scan_space *space) {
    if (jpeg_is_indexed(job))
        hr_block_scan(dc_totals_of(job, component), dc_groups_of(job, component), space);
}

HR_PASS(hr_jpeg_totals_pass, hr_jpeg_job, hr_scan_space, 2 * HR_WARP_SIZE, count_output_components,
        sum_dc_totals);
