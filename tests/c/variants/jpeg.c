/* tests/c/test_jpeg.c compares whole decoders with libjpeg-turbo, also on damaged files. */
#include "variants/trial.h"

#include "codecs/jpeg/cpu.h"
#include "codecs/jpeg/cpu/planes.h"

static hr_bytes draw_file(trial *t, bool is_progressive) {
    jpeg_recipe recipe = draw_recipe();
    recipe.luma_across = draw(1, 2);
    recipe.luma_down = draw(1, 2);
    recipe.width += 4; /* narrower chroma is not smoothed, and is left to libjpeg-turbo */
    if (is_progressive) {
        recipe.restart_interval = 0;
        recipe.scans = draw(0, 1) ? USUAL_SCANS : SEPARATE_SCANS;
    }
    hr_bytes file = make_jpeg(recipe);
    hr_bytes copy = {memcpy(trial_buffer(t, file.size), file.data, file.size), file.size};
    free((void *)file.data);
    return copy;
}

/* Gives a described job a window and its memory. Returns the size of its output. */
static size_t complete_job(trial *t, hr_jpeg_job *job, hr_bytes file) {
    hr_image_header header;
    assert_ok(hr_image_read_header(file, &header));
    int top = draw(0, header.height / 2), left = draw(0, header.width / 2);
    int height = draw(1, header.height - top), width = draw(1, header.width - left);
    job->target = hr_decode_target_for(&header, HR_COLOUR_RGB,
                                       (hr_rect){top, left, top + height, left + width},
                                       (hr_rect){0, 0, height, width});
    hr_jpeg_job_plan(job);
    size_t bytes = 3 * (size_t)height * (size_t)width;
    job->base.input[0] = file.data;
    job->base.output[0] = trial_buffer(t, bytes);
    job->base.scratch = trial_buffer(t, hr_jpeg_baseline_scratch_bytes(job));
    return bytes;
}

static void check_decode_baseline(trial *t) {
    hr_bytes file = draw_file(t, false);
    hr_jpeg_job job;
    assert_true(hr_jpeg_describe_job(file, &job));
    size_t bytes = complete_job(t, &job, file);
    assert_true(hr_jpeg_baseline_decode(&job)); /* which also unstuffs the stream */
    TIMED(t, assert_true(hr_jpeg_dispatch.decode_baseline(&job)));
    hr_jpeg_write_pixels(&job);
    trial_record(t, job.base.output[0], bytes);
}

static void check_decode_progressive(trial *t) {
    hr_bytes file = draw_file(t, true);
    hr_jpeg_job job;
    hr_jpeg_scans scans;
    assert_true(hr_jpeg_describe_scans(file, &job, &scans));
    size_t bytes = complete_job(t, &job, file);
    TIMED(t, assert_true(hr_jpeg_dispatch.decode_progressive(&job, &scans)));
    hr_jpeg_write_pixels(&job);
    trial_record(t, job.base.output[0], bytes);
}

/* Variants may order coefficients differently, but each order uses every place, with the DC first.
 */
static void check_order_coefficients(trial *t) {
    uint8_t *places = trial_buffer(t, 64);
    uint64_t used = 0;
    TIMED(t, hr_jpeg_dispatch.order_coefficients(places));
    for (int z = 0; z < 64; z++) {
        assert_in_range(places[z], 0, 63);
        used |= 1ULL << places[z];
    }
    trial_record(t, &used, sizeof used);
    trial_record(t, places, 1);
}

/* One run in four has a coefficient near or beyond the safe limits. */
static void draw_coefficients(int16_t *coefficients, const jpeg_block_run *run,
                              jpeg_quantizers *quantizers) {
    uint8_t places[64];
    hr_jpeg_dispatch.order_coefficients(places);
    for (int z = 0; z < 64; z++) {
        int factor = draw(1, 20);
        quantizers->factors[places[z]] = (int16_t)factor;
        quantizers->largest_safe[places[z]] = (int16_t)(JPEG_LARGEST_SAFE_VALUE / factor);
        for (size_t i = 0; i < (size_t)run->count; i++)
            coefficients[i * run->coefficient_step + places[z]] =
                (int16_t)(draw(-1000, 1000) / (1 + z) / factor);
    }
    if (draw(0, 3) == 0) {
        int place = places[draw(0, 63)], limit = quantizers->largest_safe[place];
        const int values[] = {limit / 6, -limit / 5, limit / 4, limit, -limit - 1, INT16_MIN};
        size_t block = (size_t)draw(0, run->count - 1);
        coefficients[block * run->coefficient_step + place] =
            (int16_t)values[draw(0, HR_COUNT_OF(values) - 1)];
    }
}

static void check_transform_blocks(trial *t) {
    jpeg_block_run run = {.count = draw(1, 20)};
    run.coefficient_step = (size_t)draw(64, 200);
    run.sample_step = 8 * (size_t)draw(1, 2);
    size_t later = (size_t)run.count - 1, width = later * run.sample_step + 8;
    run.row_stride = width + 8 * (size_t)draw(0, 2);
    size_t bytes = 7 * run.row_stride + width;
    int16_t *coefficients = trial_buffer(t, (later * run.coefficient_step + 64) * sizeof(int16_t));
    run.coefficients = coefficients;
    run.samples = trial_buffer(t, bytes);
    jpeg_quantizers quantizers;
    draw_coefficients(coefficients, &run, &quantizers);
    bool is_safe = false;
    TIMED(t, is_safe = hr_jpeg_dispatch.transform_blocks(&run, &quantizers));
    trial_record(t, &is_safe, sizeof is_safe);
    if (is_safe)
        trial_record(t, run.samples, bytes);
}

static size_t draw_width(void) {
    return (size_t)draw(1, draw(0, 2) ? 500 : 40);
}

static void check_blend_rows(trial *t) {
    size_t count = draw_width();
    uint8_t *near = trial_buffer(t, count), *far = trial_buffer(t, count),
            *to = trial_buffer(t, count);
    int bias = draw(1, 2);
    TIMED(t, hr_jpeg_dispatch.blend_rows(to, near, far, (int)count, bias));
    trial_record(t, to, count);
}

static void check_double_row(trial *t) {
    size_t count = draw_width(), before = (size_t)draw(0, 1), after = (size_t)draw(0, 1);
    uint8_t *near = trial_buffer(t, before + count + after),
            *far = trial_buffer(t, before + count + after);
    uint8_t *to = trial_buffer(t, 2 * count);
    uint16_t *sums = trial_buffer(t, (count + 2) * sizeof *sums), even_bias = draw(0, 1) ? 8 : 4;
    const jpeg_chroma_rows rows = {
        near + before, far + before,          (int)count, -(int)before, (int)(count - 1 + after),
        even_bias,     even_bias == 8 ? 7 : 8};
    TIMED(t, hr_jpeg_dispatch.double_row(to, &rows, sums));
    trial_record(t, to, 2 * count);
}

static void check_convert_row(trial *t) {
    size_t width = draw_width(), room = (size_t)hr_max((int)width, JPEG_LEAST_ROW_ROOM);
    uint8_t *luma = trial_buffer(t, room), *cb = trial_buffer(t, room), *cr = trial_buffer(t, room);
    uint8_t *to = trial_buffer(t, 3 * room);
    TIMED(t, hr_jpeg_dispatch.convert_row(to, luma, cb, cr, (int)width));
    trial_record(t, to, 3 * width);
}

const entry_check jpeg_checks[] = {
    CHECK(hr_jpeg_dispatch, decode_baseline),    CHECK(hr_jpeg_dispatch, decode_progressive),
    CHECK(hr_jpeg_dispatch, order_coefficients), CHECK(hr_jpeg_dispatch, transform_blocks),
    CHECK(hr_jpeg_dispatch, blend_rows),         CHECK(hr_jpeg_dispatch, double_row),
    CHECK(hr_jpeg_dispatch, convert_row),        {0},
};
