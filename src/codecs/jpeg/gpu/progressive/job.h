/* The GPU decoder for progressive JPEG. docs/jpeg.md explains the method.
 *
 * The job's input is what hr_progressive_pack_job wrote, and its outputs are as for baseline JPEG.
 */
#pragma once

#include "codecs/jpeg/scratch.h"

enum { HR_PROGRESSIVE_MAX_SCANS = 24, HR_PROGRESSIVE_MAX_TABLES = HR_PROGRESSIVE_MAX_SCANS + 2 };

/* A scan has either the DC of some components, or a band of one component's AC. */
typedef struct hr_progressive_scan {
    uint32_t begin, end; /* in bits, from the start of the input */
    uint32_t rows;       /* of MCUs that the region needs. With one component, an MCU is a block */
    uint32_t places_at;  /* for AC, in the scratch memory: where each needed block starts */
    uint8_t component_count, components[3];
    uint8_t table; /* of the first component; the others' follow */
    uint8_t first, last, shift;
    bool refines;
    uint8_t delay; /* how many AC scans of its component come before it */
} hr_progressive_scan;

typedef struct hr_progressive_job {
    hr_jpeg_job jpeg; /* for its geometry, its planes and its progress */
    int scan_count, table_count;
    uint32_t steps; /* of the walk */
    hr_progressive_scan scans[HR_PROGRESSIVE_MAX_SCANS];
    struct {
        uint32_t counts_at; /* in the input; the symbols follow the 16 counts */
        bool is_ac;
    } tables[HR_PROGRESSIVE_MAX_TABLES];
    /* In the scratch memory. For each component, the walk leaves the masks of values that are not 0
     * as far down as the region, and the DC's first bits in the blocks that the region needs. */
    uint32_t tables_at, masks_at[3], dc_at[3];
} hr_progressive_job;

HR_INLINE jpeg_table *progressive_table(const hr_progressive_job *job, uint32_t index) {
    return (jpeg_table *)(job->jpeg.base.scratch + job->tables_at) + index;
}

HR_INLINE const uint32_t *progressive_words(const hr_progressive_job *job) {
    return (const uint32_t *)job->jpeg.base.input[0];
}

HR_INLINE int16_t *progressive_dc(const hr_progressive_job *job, uint32_t component) {
    return (int16_t *)(job->jpeg.base.scratch + job->dc_at[component]);
}

/* Each is the position of a bit, perhaps with PROGRESSIVE_IN_RUN. */
HR_INLINE uint32_t *progressive_places(const hr_progressive_job *job,
                                       const hr_progressive_scan *scan) {
    return (uint32_t *)(job->jpeg.base.scratch + scan->places_at);
}

/* An end-of-band run from an earlier block covers this one. */
enum { PROGRESSIVE_IN_RUN = 1 << 30 };

/* The blocks in a row, in a scan that has only this component. */
HR_INLINE uint32_t progressive_columns(const hr_jpeg_component *c) {
    return hr_divide_up((uint32_t)c->width, 8);
}

#ifndef __CUDACC__
#include "codecs/image/codec.h"

extern const hr_kernel hr_progressive_kernel;

/* The room that hr_progressive_pack_job needs. It is a multiple of 16. */
size_t hr_progressive_packed_bytes(hr_bytes file);
/* Describes an hr_progressive_job, apart from its hr_job, and writes its input to `packed`. Returns
 * false for a file that only the CPU can decode, or refuse. */
bool hr_progressive_pack_job(const hr_decoding *decoding, void *job, uint8_t *packed);
#endif
