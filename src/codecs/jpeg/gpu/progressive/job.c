#include "codecs/jpeg/gpu/progressive/job.h"

#include "codecs/jpeg/cpu/unstuff.h"
#include "codecs/jpeg/gpu/transform.h"
#include "codecs/jpeg/scans.h"

/* One thread walks each scan, so these bound the time that a file can take. They also keep
 * positions within 30 bits. */
enum { MOST_FILE_BYTES = 4 << 20, MOST_PIXELS = 1 << 25 };
enum { MOST_TABLE_BYTES = 16 + 256, MOST_QUANTIZER_BYTES = 128 };

size_t hr_progressive_packed_bytes(hr_bytes file) {
    return hr_align(file.size + (size_t)HR_PROGRESSIVE_MAX_TABLES * MOST_TABLE_BYTES +
                        (size_t)3 * MOST_QUANTIZER_BYTES + JPEG_STREAM_SLACK,
                    16);
}

typedef struct packer {
    hr_progressive_job *job;
    uint8_t *packed;
    uint32_t used;
} packer;

/* Gives their offset. */
static uint32_t pack_bytes(packer *p, const uint8_t *bytes, size_t count) {
    const uint32_t at = p->used;
    memcpy(p->packed + at, bytes, count);
    p->used += (uint32_t)hr_align(count, sizeof(uint32_t));
    return at;
}

static bool pack_table(packer *p, const uint8_t *counts, bool is_ac) {
    size_t size = 16;
    for (int i = 0; i < 16; i++)
        size += counts[i];
    if (p->job->table_count == HR_PROGRESSIVE_MAX_TABLES)
        return false;
    p->job->tables[p->job->table_count].counts_at = pack_bytes(p, counts, size);
    p->job->tables[p->job->table_count++].is_ac = is_ac;
    return true;
}

/* As words whose top bit comes first. The scan's header, which is left out, was larger than the
 * padding. */
static void pack_stream(packer *p, hr_bytes data, hr_progressive_scan *scan) {
    uint8_t *const start = p->packed + p->used, *end = start;
    hr_jpeg_unstuff(&end, &data);
    memset(end, 0, sizeof(uint32_t));
    scan->begin = 8 * p->used;
    scan->end = scan->begin + 8 * (uint32_t)(end - start);
    for (uint32_t *word = (uint32_t *)start; (uint8_t *)word < end; word++, p->used += sizeof *word)
        *word = __builtin_bswap32(*word);
}

static uint32_t reserve(hr_progressive_job *job, size_t bytes) {
    const size_t at = hr_align(job->jpeg.at.end, 128);
    job->jpeg.at.end = at + bytes;
    return (uint32_t)at;
}

/* A refinement of the DC has a bit for each block, so it needs no walk. */
static bool has_every_dc_bit(const hr_jpeg_job *jpeg, const hr_progressive_scan *scan) {
    uint32_t in_row = 0;
    for (int i = 0; i < scan->component_count; i++) {
        const hr_jpeg_component *c = &jpeg->components[scan->components[i]];
        in_row += scan->component_count == 1
                      ? progressive_columns(c)
                      : jpeg->mcus_across * (uint32_t)(c->blocks_across * c->blocks_down);
    }
    return scan->rows * in_row <= scan->end - scan->begin;
}

static bool pack_scan(packer *p, const hr_jpeg_scan *from) {
    hr_progressive_job *job = p->job;
    const hr_jpeg_job *jpeg = &job->jpeg;
    const hr_jpeg_component *c = &jpeg->components[from->components[0]];
    hr_progressive_scan scan = {
        .rows = from->component_count == 1
                    ? (uint32_t)c->blocks.bottom
                    : jpeg->needed_blocks / jpeg->blocks_in_mcu / jpeg->mcus_across,
        .places_at = from->first ? reserve(job, needed_blocks_of(c) * sizeof(uint32_t)) : 0,
        .component_count = (uint8_t)from->component_count,
        .table = (uint8_t)job->table_count,
        .first = (uint8_t)from->first,
        .last = (uint8_t)from->last,
        .shift = (uint8_t)from->shift,
        .refines = from->refines,
    };
    for (int i = 0; i < from->component_count; i++) {
        scan.components[i] = (uint8_t)from->components[i];
        if (from->tables[i] && !pack_table(p, from->tables[i], from->first))
            return false;
    }
    for (int i = 0; scan.first && i < job->scan_count; i++)
        scan.delay += job->scans[i].first && job->scans[i].components[0] == scan.components[0];
    pack_stream(p, from->data, &scan);
    job->steps = (uint32_t)hr_max((int)job->steps, (int)scan.rows + scan.delay);
    job->scans[job->scan_count++] = scan;
    return scan.first || !scan.refines || has_every_dc_bit(jpeg, &scan);
}

bool hr_progressive_pack_job(const hr_decoding *decoding, void *opaque, uint8_t *packed) {
    hr_progressive_job *job = memset(opaque, 0, sizeof *job);
    hr_jpeg_job *jpeg = &job->jpeg;
    hr_jpeg_scans scans;
    packer p = {job, packed};
    if (decoding->dtype != HR_UINT8 || decoding->file.size > MOST_FILE_BYTES ||
        !hr_jpeg_describe_scans(decoding->file, jpeg, &scans) ||
        scans.count > HR_PROGRESSIVE_MAX_SCANS || (int64_t)jpeg->width * jpeg->height > MOST_PIXELS)
        return false;
    jpeg->target = *decoding->target;
    jpeg->scan_at = jpeg->file_bytes; /* so that it sets no memory aside for a baseline scan */
    hr_jpeg_job_plan(jpeg);
    for (int i = 0; i < jpeg->output_components; i++) {
        hr_jpeg_component *c = &jpeg->components[i];
        c->quantizers_at = pack_bytes(&p, decoding->file.data + c->quantizers_at,
                                      (size_t)64 << c->wide_quantizers);
        job->masks_at[i] =
            reserve(job, (size_t)c->blocks.bottom * progressive_columns(c) * sizeof(uint64_t));
        job->dc_at[i] = reserve(job, needed_blocks_of(c) * sizeof(int16_t));
    }
    for (const hr_jpeg_scan *scan = scans.items; scan < scans.items + scans.count; scan++) {
        bool is_wanted = scan->component_count > 1 || scan->components[0] < jpeg->output_components;
        if (is_wanted && !pack_scan(&p, scan))
            return false;
    }
    job->tables_at = reserve(job, (size_t)job->table_count * sizeof(jpeg_table));
    memset(packed + p.used, 0, JPEG_STREAM_SLACK);
    return true;
}

static size_t scratch_bytes(const void *job) {
    return ((const hr_jpeg_job *)job)->at.end;
}

extern const hr_pass hr_progressive_tables_pass, hr_progressive_walk_pass,
    hr_progressive_blocks_pass, hr_jpeg_pixels_pass;

const hr_kernel hr_progressive_kernel = {
    sizeof(hr_progressive_job),
    {&hr_progressive_tables_pass, &hr_progressive_walk_pass, &hr_progressive_blocks_pass,
     &hr_jpeg_pixels_pass},
    scratch_bytes,
};
