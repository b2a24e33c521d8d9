/* Runs a small filter on the CPU. Each input row is converted once to a line of floats that
 * includes its border, so the sums need no bounds checks and stay in registers. They are added in
 * the GPU's order. */
#include "kernels/filter/filter.h"

#include "kernels/map/strips.h"

enum { LARGEST_WINDOW = 64, RUN = 48 };

typedef float eight_floats __attribute__((vector_size(32), aligned(4)));

static size_t padded_length(const hr_filter_job *job) {
    return (size_t)(job->output_width + job->x_window - 1) * (size_t)job->channels;
}

/* Sums are computed in runs of a fixed length, so the last run may read past the padded row. */
static size_t line_length(const hr_filter_job *job) {
    return hr_align(padded_length(job) + RUN, 16);
}

bool hr_filter_lines_accept(const hr_filter_job *job) {
    return job->y_window <= LARGEST_WINDOW && job->x_window <= LARGEST_WINDOW &&
           !job->keeps_edges && job->height && job->width && job->channels;
}

/* A ring of lines, the columns' sums, and an output row. */
size_t hr_filter_lines_scratch_bytes(const hr_filter_job *job) {
    return (size_t)(job->y_window + 2) * line_length(job) * sizeof(float);
}

static const hr_row_span whole = {.threads = 1};

static inline void load_line(const hr_filter_job *job, int plane, int y, float *line) {
    int source = hr_border_index(y, job->height, job->border), channels = job->channels;
    if (source < 0) {
        for (size_t i = 0, length = padded_length(job); i < length; i++)
            line[i] = job->fill;
        return;
    }
    float *row = line + (ptrdiff_t)job->x_anchor * channels;
    size_t length = (size_t)job->width * (size_t)channels;
    hr_load_strip(row, whole, (int)length, job->base.input[0],
                  ((size_t)plane * job->height + source) * length, job->from);
    for (int i = 0; i < job->output_width + job->x_window - 1 - job->width; i++) {
        ptrdiff_t x = i < job->x_anchor ? -1 - i : job->width + i - job->x_anchor;
        ptrdiff_t inside = hr_border_index((int)x, job->width, job->border);
        for (int c = 0; c < channels; c++)
            row[x * channels + c] = inside < 0 ? job->fill : row[inside * channels + c];
    }
}

/* Computes weighted sums over `columns` values, `step` apart, from each of `rows` lines. */
static inline void add_lines(float *restrict to, size_t length, float *const *lines, int rows,
                             int columns, size_t step, const float *weights) {
    for (size_t first = 0; first < length; first += RUN) {
        eight_floats sums[RUN / 8] = {0};
        const float *weight = weights;
        for (int j = 0; j < rows; j++)
            for (size_t k = 0; k < (size_t)columns; k++, weight++)
                for (int i = 0; i < RUN / 8; i++)
                    sums[i] += *weight * ((const eight_floats *)(lines[j] + first + k * step))[i];
        for (int i = 0; i < RUN / 8; i++)
            ((eight_floats *)(to + first))[i] = sums[i];
    }
}

static inline void filter_plane(const hr_filter_job *job, uint32_t plane, hr_unshared *shared) {
    const float *weights = job->base.constants;
    size_t length = (size_t)job->output_width * (size_t)job->channels, step = (size_t)job->channels;
    int rows = hr_clamp(job->y_window, 1, LARGEST_WINDOW);
    float *result = memset(job->base.scratch, 0, hr_filter_lines_scratch_bytes(job));
    float *column_sums = result + line_length(job), *ring[2 * LARGEST_WINDOW] = {0};
    for (int j = 0; j < rows; j++)
        ring[j] = ring[rows + j] = result + (size_t)(2 + j) * line_length(job);
    for (int j = 0; j < rows - 1; j++)
        load_line(job, (int)plane, j - job->y_anchor, ring[j]);
    for (int y = 0, top = 0; y < job->output_height; y++, top = top + 1 < rows ? top + 1 : 0) {
        load_line(job, (int)plane, y + rows - 1 - job->y_anchor, ring[top + rows - 1]);
        if (job->is_separable) {
            add_lines(column_sums, padded_length(job), ring + top, rows, 1, 0, weights);
            add_lines(result, length, &column_sums, 1, job->x_window, step, weights + rows);
        } else {
            add_lines(result, length, ring + top, rows, job->x_window, step, weights);
        }
        hr_store_strip(result, whole, (int)length, job->base.output[0],
                       ((size_t)plane * job->output_height + y) * length, job->to);
    }
}

static uint32_t count_planes(const hr_filter_job *job) {
    return (uint32_t)job->planes;
}

HR_WIDE_PASS(hr_filter_lines_pass, hr_filter_job, hr_unshared, 1, 0, count_planes, filter_plane);
