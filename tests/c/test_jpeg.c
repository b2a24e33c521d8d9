/* Our JPEG decoders against libjpeg-turbo, in memory of exactly the size that they ask for. The
 * GPU's passes run on the host. */
#include "support.h"

#include "codecs/jpeg_baseline.h"
#include "codecs/jpeg_header.h"

typedef enum outcome {
    REFUSED,
    LEFT_TO_CPU,
    DECODED,
} outcome;

static hr_rect draw_window(const hr_image_header *header) {
    bool transposed = hr_orientation_transposes(header->orientation);
    int height = transposed ? header->width : header->height;
    int width = transposed ? header->height : header->width;
    if (draw(0, 2) == 0)
        return (hr_rect){0, 0, height, width};
    int top = draw(0, height - 1), left = draw(0, width - 1);
    return (hr_rect){top, left, draw(top + 1, height), draw(left + 1, width)};
}

/* The file gets the aligned surroundings that an upload gives it. */
static bool run_kernel(hr_jpeg_job *job, hr_bytes file, void *pixels) {
    size_t offset = (size_t)draw(0, 15);
    uint8_t *upload = noise(hr_align(offset + file.size, 16));
    uint32_t decoded = 2;
    hr_jpeg_job_plan(job);
    job->base.input[0] = memcpy(upload + offset, file.data, file.size);
    job->base.output[0] = pixels;
    job->base.output[1] = &decoded;
    job->base.scratch = noise(hr_jpeg_kernel.scratch_bytes(job));
    hr_kernel_run_on_cpu(&hr_jpeg_kernel, job);
    free(job->base.scratch);
    free(upload);
    assert_in_range(decoded, 0, 1);
    return decoded;
}

static int decoded_by_baseline;

static bool run_baseline(hr_jpeg_job *job, hr_bytes file, void *pixels) {
    hr_jpeg_job_plan(job);
    job->base.input[0] = file.data;
    job->base.output[0] = pixels;
    job->base.scratch = noise(hr_jpeg_baseline_scratch_bytes(job));
    bool decoded = hr_jpeg_baseline_is_available() && hr_jpeg_baseline_decode(job);
    free(job->base.scratch);
    decoded_by_baseline += decoded;
    return decoded;
}

/* Whatever one of ours says it decoded must be what libjpeg-turbo decodes. */
static outcome compare_decoders(hr_bytes file) {
    hr_image_header header;
    hr_error *error = hr_image_read_header(file, &header);
    hr_error_free(error);
    if (error || header.height * header.width > 1 << 18)
        return REFUSED;
    header.orientation = draw(1, 8);
    hr_rect window = draw_window(&header);
    hr_rect all = {0, 0, window.bottom - window.top, window.right - window.left};
    hr_decode_target target = hr_decode_target_for(&header, (hr_colour)draw(0, 4), window, all);
    size_t bytes = (size_t)all.bottom * (size_t)all.right * (size_t)target.channels;
    uint8_t *expected = noise(bytes);
    error = header.codec->decode(file, &header, &target, expected);

    hr_jpeg_job job;
    bool described = hr_jpeg_describe_job(file, &job), decoded = false;
    job.target = target;
    for (int on_gpu = 0; described && on_gpu < 2; on_gpu++) {
        uint8_t *actual = noise(bytes);
        decoded = (on_gpu ? run_kernel : run_baseline)(&job, file, actual);
        if (decoded) {
            assert_ok(error);
            assert_memory_equal(actual, expected, bytes);
        }
        free(actual);
    }
    hr_error_free(error);
    free(expected);
    return decoded ? DECODED : error ? REFUSED : LEFT_TO_CPU;
}

static void every_sampling_window_and_turn_matches_libjpeg(void **state) {
    for (int i = 0; i < 1500; i++) {
        hr_bytes file = make_jpeg(draw_recipe());
        assert_int_equal(compare_decoders(file), DECODED);
        free((void *)file.data);
    }
    assert_true(decoded_by_baseline > 700 || !hr_jpeg_baseline_is_available());
}

static void a_cut_file_is_refused(void **state) {
    for (int i = 0; i < 300; i++) {
        hr_bytes file = make_jpeg(draw_recipe());
        size_t size = (size_t)draw(1, (int)file.size - 4);
        uint8_t *cut = memcpy(noise(size), file.data, size);
        assert_int_equal(compare_decoders((hr_bytes){cut, size}), REFUSED);
        free(cut);
        free((void *)file.data);
    }
}

static void damage_is_never_misread(void **state) {
    static const uint8_t telling[] = {0x00, 0xFF, 0xD0, 0xD1, 0xD9, 0x11, 0x22};
    int outcomes[3] = {0};
    for (int i = 0; i < 400; i++) {
        hr_bytes file = make_jpeg(draw_recipe());
        for (int variant = 0; variant < 10; variant++) {
            uint8_t *data = memcpy(noise(file.size), file.data, file.size);
            for (int edits = draw(1, 4); edits > 0; edits--)
                data[draw(2, (int)file.size - 1)] =
                    draw(0, 1) ? (uint8_t)draw(0, 255) : telling[draw(0, sizeof telling - 1)];
            outcomes[compare_decoders((hr_bytes){data, file.size})]++;
            free(data);
        }
        free((void *)file.data);
    }
    for (int i = 0; i < 3; i++)
        assert_true(outcomes[i] > 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sampling_window_and_turn_matches_libjpeg),
        cmocka_unit_test(a_cut_file_is_refused),
        cmocka_unit_test(damage_is_never_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
