#include "jpeg_comparison.h"

#include "codecs/jpeg/cpu.h"
#include "codecs/jpeg/gpu/progressive/job.h"
#include "codecs/jpeg/header.h"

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
    hr_jpeg_job_spread(job, 1 << draw(11, 19));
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

int decoded_by_baseline;

static bool run_baseline(hr_jpeg_job *job, hr_bytes file, void *pixels) {
    hr_jpeg_job_plan(job);
    job->base.input[0] = file.data;
    job->base.output[0] = pixels;
    job->base.scratch = noise(hr_jpeg_baseline_scratch_bytes(job));
    bool decoded = hr_jpeg_baseline_decode(job);
    free(job->base.scratch);
    return decoded;
}

static bool run_progressive(hr_jpeg_job *job, hr_bytes file, void *pixels) {
    return hr_jpeg_progressive_decode_always(file, &job->target, pixels);
}

int decoded_by_progressive_kernel;

static bool run_progressive_kernel(hr_jpeg_job *baseline, hr_bytes file, void *pixels) {
    uint8_t *packed = noise(hr_progressive_packed_bytes(file));
    uint32_t decoded = 0;
    hr_progressive_job job;
    if (hr_progressive_pack_job(
            &(hr_decoding){file, .target = &baseline->target, .dtype = HR_UINT8}, &job, packed)) {
        job.jpeg.base = (hr_job){
            {packed}, {pixels, &decoded}, noise(hr_progressive_kernel.scratch_bytes(&job))};
        hr_kernel_run_on_cpu(&hr_progressive_kernel, &job);
        free(job.jpeg.base.scratch);
    }
    free(packed);
    return decoded;
}

typedef bool decoder(hr_jpeg_job *job, hr_bytes file, void *pixels);

/* What libjpeg-turbo made of a file. */
typedef struct reference {
    hr_error *error;
    uint8_t *pixels;
    size_t bytes;
} reference;

static bool decodes(decoder *run, hr_jpeg_job *job, hr_bytes file, const reference *expected) {
    uint8_t *actual = noise(expected->bytes);
    bool decoded = run(job, file, actual);
    if (decoded) {
        assert_ok(expected->error);
        assert_memory_equal(actual, expected->pixels, expected->bytes);
    }
    free(actual);
    return decoded;
}

/* Portable C and the variant in use must also agree on which files they decline. */
static bool both_variants_decode(decoder *run, hr_jpeg_job *job, hr_bytes file,
                                 const reference *expected) {
    unsigned flags = hr_cpu_flags();
    hr_cpu_set_flags(0);
    bool decoded = decodes(run, job, file, expected);
    hr_cpu_set_flags(flags);
    assert_int_equal(decodes(run, job, file, expected), decoded);
    return decoded;
}

outcome compare_decoders(hr_bytes file) {
    hr_image_header header;
    hr_error *error = hr_image_read_header(file, &header);
    hr_error_free(error);
    if (error || (int64_t)header.height * header.width > 1 << 18)
        return REFUSED;
    header.orientation = draw(1, 8);
    hr_rect window = draw_window(&header);
    hr_rect all = {0, 0, window.bottom - window.top, window.right - window.left};
    hr_decode_target target = hr_decode_target_for(&header, (hr_colour)draw(0, 4), window, all);
    size_t bytes = (size_t)all.bottom * (size_t)all.right * (size_t)target.channels;
    reference expected = {.pixels = noise(bytes), .bytes = bytes};
    expected.error =
        hr_image_decode(&(hr_decoding){file, &header, &target, expected.pixels, HR_UINT8});

    hr_jpeg_job job;
    bool described = hr_jpeg_describe_job(file, &job);
    job.target = target;
    decoded_by_baseline += described && both_variants_decode(run_baseline, &job, file, &expected);
    bool decoded = described && decodes(run_kernel, &job, file, &expected);
    decoded |= both_variants_decode(run_progressive, &job, file, &expected);
    decoded_by_progressive_kernel += decodes(run_progressive_kernel, &job, file, &expected);
    outcome result = decoded ? DECODED : expected.error ? REFUSED : LEFT_TO_CPU;
    hr_error_free(expected.error);
    free(expected.pixels);
    return result;
}
