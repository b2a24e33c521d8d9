#include "ops/decoders/decoding.h"

const hr_parameter hr_output_type =
    HR_PARAMETER(INT, "output_type",
                 "`types.RGB`, `BGR`, `GRAY`, `YCbCr`, or `ANY_DATA` for the file's own channels.",
                 .max = HR_COLOUR_AS_STORED, .initial = HR_NUMBERS(HR_COLOUR_RGB));
const hr_parameter hr_adjust_orientation =
    HR_PARAMETER(BOOL, "adjust_orientation", "Turns the image upright, as its EXIF data says.",
                 .initial = HR_NUMBERS(1));
const hr_parameter hr_adjust_tiff_orientation =
    HR_PARAMETER(BOOL, "adjust_tiff_orientation",
                 "Turns a TIFF as Pillow does, by its tag or else its XMP data, even without "
                 "`adjust_orientation`.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_decoded_dtype = HR_PARAMETER(
    DTYPE, "dtype", "`types.UINT8`, `UINT16` or `FLOAT`. White is the largest integer, or 1.",
    .initial = HR_NUMBERS(HR_UINT8));
const hr_parameter hr_max_pixels =
    HR_PARAMETER(INT, "max_pixels", "A larger image is refused before any memory is taken for it.",
                 .min = 1, .max = 0x1p48, .initial = HR_NUMBERS(HR_DEFAULT_MAX_PIXELS));
const hr_parameter hr_allow_truncated = HR_PARAMETER(
    BOOL, "allow_truncated",
    "Decodes what there is of a file that is cut short, and ignores a PNG's checksums.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_palette_indices = HR_PARAMETER(
    BOOL, "palette_indices",
    "For masks: gives one channel, with a palette's indices or a gray image's values, unscaled.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_use_fast_idct = HR_PARAMETER(
    BOOL, "use_fast_idct", "Has no effect: JPEG is always decoded with the accurate transform.",
    .initial = HR_NUMBERS(0));

hr_error *hr_peek_at_image(const hr_call *call, hr_bytes *file, hr_image_header *header) {
    HR_TRY(hr_input_bytes(call, "a file's bytes", file));
    HR_TRY(hr_image_read_header(*file, header));
    if (header->tiff_orientation && hr_flag(call, &hr_adjust_tiff_orientation))
        header->orientation = header->tiff_orientation;
    else if (!hr_flag(call, &hr_adjust_orientation))
        header->orientation = 1;
    return NULL;
}

hr_error *hr_check_pixel_count(const hr_call *call, const hr_image_header *header) {
    double limit = hr_number(call, &hr_max_pixels);
    if ((double)header->height * header->width <= limit)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "the image is %d x %d, over the limit of %.0f pixels (`max_pixels`)",
                   header->width, header->height, limit);
}

hr_error *hr_check_decoder(const hr_call *call) {
    hr_dtype dtype = (hr_dtype)hr_integer(call, &hr_decoded_dtype);
    if (dtype == HR_UINT8 || dtype == HR_UINT16 || dtype == HR_FLOAT32)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`dtype` must be uint8, uint16 or float32, not %s",
                   hr_dtype_name(dtype));
}

static hr_error *check_conversion(const hr_decode_job *job) {
    const hr_image_header *header = &job->header;
    if (header->dtype == HR_FLOAT32 && job->dtype != HR_FLOAT32)
        return hr_fail(HR_ERROR_DATA,
                       "the %s has floating-point, signed or 32-bit samples, which "
                       "need dtype=types.FLOAT",
                       header->codec->name);
    if (job->keeps_indices && !header->has_palette && header->channels > 2)
        return hr_fail(HR_ERROR_DATA,
                       "`palette_indices` is set, but the %s has colours and no palette",
                       header->codec->name);
    if (job->keeps_indices && header->dtype == HR_UINT16 && job->dtype == HR_UINT8)
        return hr_fail(HR_ERROR_DATA, "the mask has 16 bits, which need dtype=types.UINT16");
    return NULL;
}

hr_error *hr_begin_decode_job(const hr_call *call, hr_decode_job *job) {
    HR_TRY(hr_peek_at_image(call, &job->file, &job->header));
    HR_TRY(hr_check_pixel_count(call, &job->header));
    hr_upright_size(&job->header, &job->height, &job->width);
    job->dtype = (hr_dtype)hr_integer(call, &hr_decoded_dtype);
    job->allows_truncation = hr_flag(call, &hr_allow_truncated);
    job->keeps_indices = hr_flag(call, &hr_palette_indices);
    job->colour =
        job->keeps_indices ? HR_COLOUR_GRAY : (hr_colour)hr_integer(call, &hr_output_type);
    hr_decode_job_choose_decoder(job, call->placement == HR_MIXED);
    return check_conversion(job);
}

const hr_fusion hr_decoder_fusion = {HR_FUSION_DECODE, .narrow = hr_decode_job_narrow};

hr_error *hr_finish_decode_job(const hr_call *call, hr_decode_job *job, hr_rect window) {
    int height = window.bottom - window.top, width = window.right - window.left;
    int channels = hr_colour_channels(job->colour, &job->header);
    hr_shape_like(call->outputs[0], &(hr_tensor){.dtype = job->dtype,
                                                 .ndim = 3,
                                                 .shape = {height, width, channels},
                                                 .layout = "HWC"});
    HR_TRY(hr_tensor_check(call->outputs[0]));
    job->window = window;
    job->output_bytes = hr_tensor_bytes(call->outputs[0]);
    if (!call->will_be_narrowed)
        hr_decode_job_narrow(job, NULL);
    if (call->placement == HR_CPU)
        atomic_fetch_add(&call->decoded->on_cpu, 1);
    return NULL;
}
