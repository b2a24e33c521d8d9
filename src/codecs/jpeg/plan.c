/* Plans a JPEG job on the host: its geometry and the layout of its scratch memory. */
#include "codecs/jpeg/scratch.h"

#include "kernels/convert.h"

enum { SHORTEST_PIECE_BITS = 1024, LONGEST_PIECE_BITS = 4096 };

static hr_jpeg_upsampling choose_upsampling(const hr_jpeg_component *c) {
    if (c->x_ratio == 1 && c->y_ratio <= 2)
        return c->y_ratio == 1 ? HR_JPEG_FULL_SIZE : HR_JPEG_SMOOTH_Y;
    if (c->x_ratio == 2 && c->y_ratio <= 2 && c->width > 2)
        return c->y_ratio == 1 ? HR_JPEG_SMOOTH_X : HR_JPEG_SMOOTH_XY;
    return HR_JPEG_REPEAT;
}

/* The blocks under pixels [begin, end), and under the neighbours that smoothing reads. */
static void find_block_span(int begin, int end, int ratio, int samples, int *first, int *past) {
    int margin = ratio == 2;
    *first = hr_max(begin - margin, 0) / ratio / 8;
    *past = hr_min((end - 1 + margin) / ratio, samples - 1) / 8 + 1;
}

static uint8_t find_table_owner(const hr_jpeg_job *job, const hr_jpeg_component *c) {
    uint8_t owner = 0;
    while (job->components[owner].dc_table != c->dc_table ||
           job->components[owner].ac_table != c->ac_table)
        owner++;
    return owner;
}

static void plan_component(hr_jpeg_job *job, int index, int most_across, int most_down) {
    hr_jpeg_component *c = &job->components[index];
    hr_rect region = job->target.region;
    c->x_ratio = most_across / c->blocks_across;
    c->y_ratio = most_down / c->blocks_down;
    c->width = (job->width + c->x_ratio - 1) / c->x_ratio;
    c->height = (job->height + c->y_ratio - 1) / c->y_ratio;
    c->upsampling = choose_upsampling(c);
    find_block_span(region.left, region.right, c->x_ratio, c->width, &c->blocks.left,
                    &c->blocks.right);
    find_block_span(region.top, region.bottom, c->y_ratio, c->height, &c->blocks.top,
                    &c->blocks.bottom);
    c->table_owner = find_table_owner(job, c);
    c->first_in_mcu = (uint8_t)job->blocks_in_mcu;
    for (int i = 0; i < c->blocks_across * c->blocks_down; i++)
        job->table_owners |= (uint32_t)c->table_owner << 2 * job->blocks_in_mcu++;
}

static void plan_geometry(hr_jpeg_job *job) {
    int most_across = 1, most_down = 1, needed_rows = 0;
    for (int i = 0; i < job->component_count; i++) {
        most_across = hr_max(most_across, job->components[i].blocks_across);
        most_down = hr_max(most_down, job->components[i].blocks_down);
    }
    job->blocks_in_mcu = job->table_owners = 0;
    for (int i = 0; i < job->component_count; i++) {
        plan_component(job, i, most_across, most_down);
        const hr_jpeg_component *c = &job->components[i];
        needed_rows = hr_max(needed_rows, (c->blocks.bottom - 1) / c->blocks_down + 1);
    }
    /* Where all components share their tables, nothing in the stream tells their blocks apart, so a
     * walk's state must not either. */
    job->table_period = job->table_owners ? job->blocks_in_mcu : 1;
    job->mcus_across = hr_divide_up((uint32_t)job->width, 8 * (uint32_t)most_across);
    uint32_t mcus = job->mcus_across * hr_divide_up((uint32_t)job->height, 8 * (uint32_t)most_down);
    uint32_t interval = job->restart_interval ? job->restart_interval : mcus;
    job->interval_count = hr_divide_up(mcus, interval);
    job->blocks_in_interval = interval * job->blocks_in_mcu;
    job->block_count = mcus * job->blocks_in_mcu;
    job->needed_mcus = (uint32_t)needed_rows * job->mcus_across;
    job->needed_blocks = job->needed_mcus * job->blocks_in_mcu;
    bool luma_only = job->target.colour == HR_COLOUR_GRAY && !job->stores_rgb;
    job->output_components = luma_only ? 1 : job->component_count;
}

static size_t reserve(size_t *end, size_t count, size_t item_size) {
    size_t start = hr_align(*end, 128);
    *end = start + count * item_size;
    return start;
}

static uint32_t most_stream_bits(const hr_jpeg_job *job) {
    return 8 * (job->file_bytes - job->scan_at);
}

static void cut_into_pieces(hr_jpeg_job *job, uint32_t bits) {
    job->piece_bits = bits;
    job->max_pieces = hr_divide_up(most_stream_bits(job), bits);
}

void hr_jpeg_job_plan(hr_jpeg_job *job) {
    plan_geometry(job);
    uint32_t scan_bytes = job->file_bytes - job->scan_at;
    job->max_chunks = hr_divide_up(scan_bytes + 15, JPEG_CHUNK_BYTES); /* chunks start aligned */
    cut_into_pieces(job, SHORTEST_PIECE_BITS);

    size_t end = sizeof(jpeg_progress), pieces = job->max_pieces;
    job->at.tables = reserve(&end, job->table_count ? (size_t)job->component_count : 0,
                             sizeof(jpeg_component_tables));
    job->at.chunks = reserve(&end, job->max_chunks, sizeof(jpeg_chunk));
    job->at.words = reserve(&end, scan_bytes + JPEG_STREAM_SLACK, 1);
    job->at.interval_ends = reserve(&end, job->interval_count, sizeof(uint32_t));
    job->at.entries = reserve(&end, pieces, sizeof(uint16_t));
    job->at.exits = reserve(&end, pieces, sizeof(uint16_t));
    job->at.queue = reserve(&end, pieces, sizeof(jpeg_queued));
    job->at.first_blocks = reserve(&end, pieces, sizeof(uint32_t));
    job->at.block_starts = reserve(&end, job->needed_blocks, sizeof(uint32_t));
    job->at.dc_notes = reserve(&end, job->needed_blocks, sizeof(jpeg_dc_note));
    job->at.dc_totals = reserve(&end, 3 * (size_t)jpeg_most_dc_groups(job), sizeof(uint32_t));
    for (int i = 0; i < job->output_components; i++) {
        hr_jpeg_component *c = &job->components[i];
        c->plane_at =
            reserve(&end, 8 * (size_t)(c->blocks.bottom - c->blocks.top), jpeg_plane_stride(c));
    }
    job->at.end = job->at.guesses = hr_align(end + JPEG_PLANE_SLACK, 128);
    job->guesses = 1;
}

/* A walk takes some cycles of the tables to fall into step, and each piece that it spans meanwhile
 * costs a round of settling. So a stream with long cycles gets long pieces. */
static uint32_t suit_pieces_to_cycles(const hr_jpeg_job *job) {
    enum { CYCLES_A_PIECE = 3 };
    const uint64_t cycle_bits =
        (uint64_t)most_stream_bits(job) * job->table_period / job->block_count;
    const uint64_t bits = hr_align(CYCLES_A_PIECE * cycle_bits, 256);
    return (uint32_t)hr_saturate((int64_t)bits, SHORTEST_PIECE_BITS, LONGEST_PIECE_BITS);
}

void hr_jpeg_job_spread(hr_jpeg_job *job, uint64_t pieces_in_launch) {
    /* A GPU runs about this many walks in the time of one. */
    enum { WALKS_AT_ONCE = 1 << 16, MOST_GUESSES = 32 };
    job->guesses =
        (uint32_t)hr_clamp((int)(WALKS_AT_ONCE / (pieces_in_launch + 1)), 1, MOST_GUESSES);
    if (job->guesses == 1)
        cut_into_pieces(job, suit_pieces_to_cycles(job));
    size_t kept = job->guesses > 1 ? (size_t)job->max_pieces * job->guesses : 0;
    job->at.end = job->at.guesses + kept * sizeof(jpeg_walk);
}

static size_t scratch_bytes(const void *job) {
    return ((const hr_jpeg_job *)job)->at.end;
}

extern const hr_pass hr_jpeg_measure_pass, hr_jpeg_unstuff_pass, hr_jpeg_guess_pass,
    hr_jpeg_settle_pass, hr_jpeg_index_pass, hr_jpeg_dc_pass, hr_jpeg_totals_pass,
    hr_jpeg_blocks_pass, hr_jpeg_pixels_pass;

const hr_kernel hr_jpeg_kernel = {
    .job_size = sizeof(hr_jpeg_job),
    .passes = {&hr_jpeg_measure_pass, &hr_jpeg_unstuff_pass, &hr_jpeg_guess_pass,
               &hr_jpeg_settle_pass, &hr_jpeg_index_pass, &hr_jpeg_dc_pass, &hr_jpeg_totals_pass,
               &hr_jpeg_blocks_pass, &hr_jpeg_pixels_pass},
    .scratch_bytes = scratch_bytes,
};
