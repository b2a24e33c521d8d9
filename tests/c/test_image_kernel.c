/* Every way to run an image job gives the same bytes, and keeps inside its memory. */
#include "support.h"

#include "kernels/image/image_rows.h"
#include "tensor/pool.h"

static hr_image_view interleaved(hr_dtype dtype, int height, int width, int channels) {
    return (hr_image_view){dtype, height, width, channels, width * channels, channels, 1};
}

static void draw_pillow_axis(hr_image_axis *axis, int extent, int size) {
    static const hr_filter filters[] = {HR_FILTER_TRIANGLE, HR_FILTER_CUBIC, HR_FILTER_LANCZOS3,
                                        HR_FILTER_BOX, HR_FILTER_HAMMING};
    axis->kept_begin = draw(0, extent / 3);
    axis->kept_end = draw(axis->kept_begin + 1, extent);
    int quarters = 4 * (axis->kept_end - axis->kept_begin), from = draw(0, quarters / 3);
    hr_image_axis_set_pillow_resampling(axis, extent, (float)from / 4,
                                        (float)draw(from + 1, quarters) / 4, size,
                                        filters[draw(0, HR_COUNT_OF(filters) - 1)]);
    if (draw(0, 1))
        hr_image_axis_round_as_torch(axis);
}

static int draw_axis(const hr_image_job *job, hr_image_axis *axis, int extent) {
    int resampled = job->resamples ? draw(1, 70) : extent;
    if (job->is_pillows)
        draw_pillow_axis(axis, extent, resampled);
    else if (job->resamples)
        hr_image_axis_set_resampling(axis, extent, (float)draw(-20, 4 * extent) / 4,
                                     (float)draw(-20, 4 * extent + 20) / 4, resampled,
                                     (hr_filter)draw(0, HR_FILTER_GAUSSIAN), draw(0, 1));
    int start = draw(0, resampled / 3), size = draw((resampled - start + 1) / 2, resampled - start);
    hr_image_axis_set_window(axis, resampled, start, size, draw(0, 1));
    return size;
}

static hr_image_job draw_job(void) {
    static const hr_dtype types[] = {HR_UINT8, HR_FLOAT32, HR_FLOAT32, HR_FLOAT16, HR_BFLOAT16};
    hr_image_job job;
    int channels = draw(0, 1) ? 3 : draw(1, 4);
    hr_image_job_init(&job, interleaved(HR_UINT8, draw(1, 90), draw(1, 140), channels));
    job.resamples = draw(0, 3);
    job.is_pillows = job.resamples && draw(0, 1);
    job.normalizes = draw(0, 1);
    int height = draw_axis(&job, &job.y, job.input.height);
    int width = draw_axis(&job, &job.x, job.input.width);
    job.output = interleaved(types[draw(0, 4)], height, width, channels);
    if (draw(0, 1))
        job.output =
            (hr_image_view){job.output.dtype, height, width, channels, width, 1, height * width};
    for (int c = 0; c < channels; c++) {
        job.multiplier[c] = (float)draw(1, 999) / 700;
        job.offset[c] = (float)draw(-999, 999) / 30;
    }
    return job;
}

static size_t bytes_of(hr_image_view view) {
    return (size_t)view.height * (size_t)view.width * (size_t)view.channels *
           (size_t)hr_dtype_size(view.dtype);
}

/* NULL stands for the GPU's pass. */
static void *run_with(hr_image_job job, const hr_row_functions *functions) {
    job.base.output[0] = noise(bytes_of(job.output));
    job.base.scratch = noise(hr_image_kernel.scratch_bytes(&job));
    if (functions) {
        hr_pass_run_on_cpu(hr_image_kernel.passes[0], &job);
        hr_image_rows_run(&job, functions);
    } else {
        hr_kernel_run_passes(&hr_image_kernel, &job);
    }
    free(job.base.scratch);
    return job.base.output[0];
}

/* Only the GPU's passes may read into the slack that follows every block. */
static void *scramble_outside_footprint(const hr_image_job *job, bool has_slack) {
    hr_rect rect = hr_image_job_footprint(job);
    uint8_t *copy = noise(bytes_of(job->input) + (has_slack ? HR_BLOCK_SLACK : 0));
    for (int y = rect.top; y < rect.bottom; y++) {
        int first = y * job->input.row_stride + rect.left * job->input.channels;
        memcpy(copy + first, (const uint8_t *)job->base.input[0] + first,
               (size_t)(rect.right - rect.left) * (size_t)job->input.channels);
    }
    return copy;
}

static void all_variants_agree_and_read_only_the_footprint(void **state) {
    const hr_row_functions *variants[] = {&hr_portable_rows, &hr_row_dispatch, NULL};
    for (int i = 0; i < 2500; i++) {
        hr_image_job job = draw_job();
        assert_true(hr_image_rows_accept(&job));
        void *input = noise(bytes_of(job.input));
        job.base.input[0] = input;
        void *expected = run_with(job, &hr_portable_rows);
        for (size_t v = 0; v < HR_COUNT_OF(variants); v++) {
            hr_image_job twin = job;
            void *partial = scramble_outside_footprint(&job, !variants[v]);
            twin.base.input[0] = partial;
            void *actual = run_with(twin, variants[v]);
            assert_memory_equal(actual, expected, bytes_of(job.output));
            free(actual);
            free(partial);
        }
        free(input);
        free(expected);
    }
}

static void filters_are_close_to_libm(void **state) {
    for (int i = 1; i <= 3000; i++) {
        double x = i / 1000.0;
        assert_true(fabs(hr_sinc((float)x) - sin(M_PI * x) / (M_PI * x)) < 1e-6);
        assert_true(fabs(hr_decay((float)(x * 4 / 3)) - exp(-x * 4 / 3)) < 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_variants_agree_and_read_only_the_footprint),
        cmocka_unit_test(filters_are_close_to_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
