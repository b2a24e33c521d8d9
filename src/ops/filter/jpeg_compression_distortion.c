#include "codecs/jpeg/distort.h"
#include "ops/geometry/image.h"

static const hr_parameter quality =
    HR_PARAMETER(INT, "quality", "From 1 to 100; others are brought into that range.",
                 HR_PER_SAMPLE, .initial = HR_NUMBERS(50));

/* From the JPEG standard's annex K. The chroma's other entries are 99. */
// clang-format off
static const uint8_t luma_steps[64] = {
    16, 11, 10, 16,  24,  40,  51,  61,
    12, 12, 14, 19,  26,  58,  60,  55,
    14, 13, 16, 24,  40,  57,  69,  56,
    14, 17, 22, 29,  51,  87,  80,  62,
    18, 22, 37, 56,  68, 109, 103,  77,
    24, 35, 55, 64,  81, 104, 113,  92,
    49, 64, 78, 87, 103, 121, 120, 101,
    72, 92, 95, 98, 112, 100, 103,  99,
};
// clang-format on
static const uint8_t chroma_steps[4][4] = {
    {17, 18, 24, 47}, {18, 21, 26, 66}, {24, 26, 56, 99}, {47, 66, 99, 99}};

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_distort_job *job = opaque;
    hr_image_view view;
    HR_TRY(hr_view_image(call->inputs[0], &view));
    if (view.dtype != HR_UINT8 || view.channels != 3 || hr_image_layout(call->inputs[0])[0] != 'H')
        return hr_fail(HR_ERROR_DATA, "expected an HWC image of uint8 with 3 channels");
    job->height = view.height;
    job->width = view.width;
    int level = hr_clamp(hr_integer(call, &quality), 1, 100),
        percent = level < 50 ? 5000 / level : 200 - 2 * level;
    for (int i = 0; i < 64; i++) {
        const int steps[] = {luma_steps[i],
                             i / 8 < 4 && i % 8 < 4 ? chroma_steps[i / 8][i % 8] : 99};
        for (int k = 0; k < 2; k++) {
            uint32_t step = (uint32_t)hr_clamp((steps[k] * percent + 50) / 100, 1, 255);
            job->quantizers[k][i] =
                (hr_quantizer){step, hr_divide_up(1 << HR_QUANTIZER_BITS, step)};
        }
    }
    return hr_shape_image(call, &view, NULL);
}

const hr_operator hr_op_jpeg_compression_distortion = {
    .name = "jpeg_compression_distortion",
    .help =
        "Gives each RGB image the bytes that libjpeg would, by saving it as 4:2:0 and loading it.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP),
    .parameters = HR_PARAMETERS(&quality),
    .prepare = prepare,
    .kernel = &hr_distort_kernel,
};
