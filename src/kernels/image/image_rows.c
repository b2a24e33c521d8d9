#include "kernels/image/image_rows.h"

#include "kernels/convert.h"
#include "kernels/image/pillow_resample.h"

enum { MAX_CHANNELS = 4 };

static bool is_interleaved(const hr_image_view *view) {
    return view->pixel_stride == view->channels;
}

bool hr_image_rows_accept(const hr_image_job *job) {
    const hr_image_view *input = &job->input, *output = &job->output;
    return (hr_resamples_in_fixed_point(job) || job->is_pillows) && is_interleaved(input) &&
           input->channels <= MAX_CHANNELS && output->channels == input->channels &&
           hr_dtype_size(output->dtype) <= 4 && output->height && output->width &&
           job->y.end - job->y.begin == output->height &&
           job->x.end - job->x.begin == output->width;
}

static size_t pixel_row_bytes(const hr_image_job *job) {
    return hr_align((size_t)job->output.width * (size_t)job->input.channels + HR_ROW_SLACK, 32);
}

static size_t sum_row_bytes(const hr_image_job *job) {
    return hr_align((size_t)job->input.width * (size_t)job->input.channels * sizeof(int16_t) +
                        HR_ROW_SLACK,
                    32);
}

static size_t input_row_bytes(const hr_image_job *job) {
    return hr_align((size_t)job->input.width * (size_t)job->input.channels + HR_ROW_SLACK, 32);
}

/* The CPU has a row of output pixels, the footprint's rows once they are filtered, with some to
 * spare, and copies of input rows. The GPU has a word for each filtered pixel. */
static size_t pillow_scratch_bytes(const hr_image_job *job) {
    hr_rect footprint = hr_image_job_footprint(job);
    size_t rows = (size_t)(footprint.bottom - footprint.top);
    size_t on_cpu =
        pixel_row_bytes(job) * (1 + rows + HR_PILLOW_ROWS) + input_row_bytes(job) * HR_PILLOW_ROWS;
    size_t on_gpu = rows * (size_t)job->output.width * sizeof(uint32_t);
    return on_cpu > on_gpu ? on_cpu : on_gpu;
}

size_t hr_image_rows_scratch_bytes(const hr_image_job *job) {
    return job->is_pillows ? pillow_scratch_bytes(job)
                           : 2 * (pixel_row_bytes(job) + sum_row_bytes(job));
}

typedef enum store_method {
    STORE_BYTES,
    STORE_FLOAT_PLANES,
    STORE_BY_TABLE,
} store_method;

typedef struct row_store {
    store_method method;
    float multiplier[MAX_CHANNELS], offset[MAX_CHANNELS];
    uint32_t table[MAX_CHANNELS][256]; /* each row holds 256 packed output elements */
} row_store;

static void plan_store(row_store *store, const hr_image_job *job) {
    const hr_image_view *output = &job->output;
    for (int c = 0; c < MAX_CHANNELS; c++) {
        store->multiplier[c] = job->normalizes ? job->multiplier[c] : 1;
        store->offset[c] = job->normalizes ? job->offset[c] : 0;
    }
    if (output->dtype == HR_UINT8 && !job->normalizes && is_interleaved(output)) {
        store->method = STORE_BYTES;
    } else if (output->dtype == HR_FLOAT32 && output->channels == 3 && output->pixel_stride == 1) {
        store->method = STORE_FLOAT_PLANES;
    } else {
        store->method = STORE_BY_TABLE;
        for (int c = 0; c < output->channels; c++)
            for (size_t level = 0; level < 256; level++)
                hr_store_float(store->table[c], level, output->dtype,
                               (float)level * store->multiplier[c] + store->offset[c]);
    }
}

static inline void look_up_row(const row_store *store, hr_image_view output, char *row,
                               const uint8_t *pixels, int element_size) {
    for (size_t c = 0; c < (size_t)output.channels; c++)
        for (size_t x = 0; x < (size_t)output.width; x++)
            hr_copy_element(row,
                            x * (size_t)output.pixel_stride + c * (size_t)output.channel_stride,
                            store->table[c], pixels[x * (size_t)output.channels + c], element_size);
}

static void store_row(const row_store *store, const hr_image_job *job,
                      const hr_row_functions *functions, int y, const uint8_t *pixels) {
    hr_image_view output = job->output;
    int size = hr_dtype_size(output.dtype);
    char *row = (char *)job->base.output[0] + (size_t)y * (size_t)output.row_stride * (size_t)size;
    if (store->method == STORE_BYTES)
        memcpy(row, pixels, (size_t)output.width * (size_t)output.channels);
    else if (store->method == STORE_FLOAT_PLANES)
        functions->normalize_to_planes((float *)row, (size_t)output.channel_stride, pixels,
                                       output.width, store->multiplier, store->offset);
    else if (size == 1) /* a copy of the loop for each size */
        look_up_row(store, output, row, pixels, 1);
    else if (size == 2)
        look_up_row(store, output, row, pixels, 2);
    else
        look_up_row(store, output, row, pixels, 4);
}

static const uint8_t *input_pixel(const hr_image_job *job, int y, int x) {
    return (const uint8_t *)job->base.input[0] + (size_t)y * (size_t)job->input.row_stride +
           (size_t)x * (size_t)job->input.channels;
}

static const uint8_t *window_row(const hr_image_job *job, const hr_row_functions *functions, int y,
                                 uint8_t *pixels) {
    const uint8_t *first = input_pixel(job, job->y.start + job->y.step * y, job->x.start);
    if (job->x.step > 0)
        return first;
    functions->reverse_row(pixels, first, job->output.width, job->input.channels);
    return pixels;
}

/* The hardware prefetcher does not follow reads that go backwards along each row, so this
 * prefetches the next row. */
static void mirror_rows(const hr_image_job *job, const hr_row_functions *functions) {
    size_t length = (size_t)job->output.row_stride;
    for (int y = 0; y < job->output.height; y++) {
        int source = job->y.start + job->y.step * y;
        const uint8_t *next =
            input_pixel(job, y + 1 < job->output.height ? source + job->y.step : source,
                        job->x.start + 1 - job->output.width);
        for (size_t i = 0; i < length; i += 64)
            __builtin_prefetch(next + i);
        functions->reverse_row((uint8_t *)job->base.output[0] + y * length,
                               input_pixel(job, source, job->x.start), job->output.width,
                               job->input.channels);
    }
}

/* Rows are made in pairs, which share the work on their taps. */
static const uint8_t *resampled_row(const hr_image_job *job, const hr_row_functions *functions,
                                    hr_rect footprint, int y, uint8_t *pixels) {
    uint8_t *const pair[2] = {pixels, pixels + pixel_row_bytes(job)};
    if (y % 2)
        return pair[1];
    uint8_t *spare = pair[1] + pixel_row_bytes(job);
    int16_t *const sums[2] = {(int16_t *)spare, (int16_t *)(spare + sum_row_bytes(job))};
    hr_taps taps = hr_y_taps(job);
    int channels = job->input.channels, count = (footprint.right - footprint.left) * channels;
    for (int i = 0; i < 2; i++) {
        ptrdiff_t row = hr_min(y + i, job->output.height - 1);
        functions->filter_columns(sums[i], input_pixel(job, taps.first[row], footprint.left),
                                  (size_t)job->input.row_stride,
                                  (const int16_t *)taps.weights + row * taps.stride, job->y.taps,
                                  count);
    }
    functions->filter_rows(pair, sums, footprint.left, hr_x_taps(job), job->output.width, channels);
    return pair[0];
}

/* Row `y` of the footprint, once it is filtered, lies after the row of output pixels. */
static uint8_t *filtered_row(const hr_image_job *job, uint8_t *pixels, int y) {
    return pixels + pixel_row_bytes(job) * (size_t)(1 + y);
}

/* The image's last rows are copied, since they lack the slack that may be read. */
static void filter_rows_as_pillow(const hr_image_job *job, const hr_row_functions *functions,
                                  hr_rect footprint, uint8_t *pixels) {
    const int count = footprint.bottom - footprint.top;
    const size_t length = (size_t)job->input.width * (size_t)job->input.channels;
    uint8_t *copies = filtered_row(job, pixels, count + HR_PILLOW_ROWS);
    for (int first = 0; first < count; first += HR_PILLOW_ROWS) {
        const uint8_t *rows[HR_PILLOW_ROWS];
        for (int i = 0; i < HR_PILLOW_ROWS; i++) {
            int y = footprint.top + hr_min(first + i, count - 1);
            rows[i] = input_pixel(job, y, 0);
            if ((size_t)(job->input.height - 1 - y) * length < HR_ROW_SLACK)
                rows[i] = memcpy(copies + (size_t)i * input_row_bytes(job), rows[i], length);
        }
        functions->filter_pillow_rows(filtered_row(job, pixels, first), pixel_row_bytes(job), rows,
                                      hr_x_taps(job), job->output.width, job->input.channels);
    }
}

static const uint8_t *pillow_row(const hr_image_job *job, const hr_row_functions *functions,
                                 hr_rect footprint, int y, uint8_t *pixels) {
    hr_taps taps = hr_y_taps(job);
    functions->filter_pillow_columns(
        pixels, filtered_row(job, pixels, taps.first[y] - footprint.top), pixel_row_bytes(job),
        hr_pillow_weights(taps, y), taps.stride, job->output.width * job->input.channels);
    return pixels;
}

void hr_image_rows_run(const hr_image_job *job, const hr_row_functions *functions) {
    row_store store;
    plan_store(&store, job);
    hr_rect footprint = hr_image_job_footprint(job);
    uint8_t *pixels = (uint8_t *)job->base.scratch + hr_all_taps_bytes(job);
    if (store.method == STORE_BYTES && !job->resamples && job->x.step < 0) {
        mirror_rows(job, functions);
        return;
    }
    if (job->is_pillows)
        filter_rows_as_pillow(job, functions, footprint, pixels);
    for (int y = 0; y < job->output.height; y++)
        store_row(&store, job, functions, y,
                  job->is_pillows  ? pillow_row(job, functions, footprint, y, pixels)
                  : job->resamples ? resampled_row(job, functions, footprint, y, pixels)
                                   : window_row(job, functions, y, pixels));
}
