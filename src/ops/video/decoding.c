#include "ops/video/decoding.h"

const hr_parameter hr_frame_rate = HR_PARAMETER(
    FLOAT, "frame_rate",
    "Treats every video as if it had so many frames a second, by dropping or repeating frames.",
    .min = 0.001, .max = 10000);
const hr_parameter hr_uniform_sample =
    HR_PARAMETER(BOOL, "uniform_sample",
                 "Spreads `sequence_length` frames from a video's first frame to its last.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_video_fill =
    HR_PARAMETER(INT, "fill_value", "The level of padding frames, or one for each channel.",
                 .max_count = 3, .min = 0, .max = 255, .initial = HR_NUMBERS(0));
const hr_parameter hr_video_upright = HR_PARAMETER(
    BOOL, "adjust_orientation", "Turns and mirrors the frames as the file says. DALI does not.",
    .initial = HR_NUMBERS(1));
const hr_parameter hr_video_matrix =
    HR_PARAMETER(STRING, "color_matrix",
                 "How YCbCr becomes RGB: `auto` is as the file says, or BT.601 if it does not. "
                 "`bt601`, `bt709` and `bt2020` overrule the file. DALI always uses `bt601`.",
                 .choices = HR_CHOICES("auto", "bt601", "bt709", "bt2020"));
const hr_parameter hr_video_engine_codecs = HR_PARAMETER(
    STRING, "video_engines",
    "The codecs whose clips a GPU's video engines share with the cores. A damaged HEVC file may "
    "show parts of the video that its engine decoded before.",
    .choices = HR_CHOICES("h264", "h264_and_hevc", "none"));
const hr_parameter hr_video_colour = HR_PARAMETER(
    INT, "image_type", "`types.RGB`, `BGR`, or `YCbCr` for the values that the file holds.",
    .max = HR_COLOUR_YCBCR, .initial = HR_NUMBERS(HR_COLOUR_RGB));
const hr_parameter hr_video_dtype =
    HR_PARAMETER(DTYPE, "dtype", "`types.UINT8`, or `FLOAT`, which is not rounded.",
                 .initial = HR_NUMBERS(HR_UINT8));
const hr_parameter hr_video_normalized = HR_PARAMETER(
    BOOL, "normalized", "With `types.FLOAT`, white is 1 and not 255.", .initial = HR_NUMBERS(0));

hr_error *hr_check_clip_format(const hr_call *call) {
    hr_dtype dtype = (hr_dtype)hr_integer(call, &hr_video_dtype);
    if (dtype != HR_UINT8 && dtype != HR_FLOAT32)
        return hr_fail(HR_ERROR_ARGUMENT, "`dtype` must be uint8 or float32, not %s",
                       hr_dtype_name(dtype));
    if (dtype == HR_UINT8 && hr_flag(call, &hr_video_normalized))
        return hr_fail(HR_ERROR_ARGUMENT, "`normalized` needs dtype=types.FLOAT");
    if (hr_integer(call, &hr_video_colour) == HR_COLOUR_GRAY)
        return hr_fail(HR_ERROR_ARGUMENT, "`image_type` must be RGB, BGR or YCbCr");
    if (hr_count(call, &hr_video_fill) == 2)
        return hr_fail(HR_ERROR_ARGUMENT, "`fill_value` must have 1 or 3 values, not 2");
    return NULL;
}

hr_error *hr_decode_clip(const hr_call *call, hr_bytes clip, void *job) {
    static const int32_t matrices[] = {-1, HR_MATRIX_BT601, HR_MATRIX_BT709, HR_MATRIX_BT2020};
    hr_clip_format format = {.colour = (hr_colour)hr_integer(call, &hr_video_colour),
                             .matrix = matrices[hr_integer(call, &hr_video_matrix)],
                             .is_upright = hr_flag(call, &hr_video_upright)};
    if (hr_integer(call, &hr_video_dtype) == HR_FLOAT32)
        format.unit = hr_flag(call, &hr_video_normalized) ? 1.0F / 255 : 1;
    for (int c = 0; c < 3; c++)
        format.fill[c] = (int)hr_number_at(call, &hr_video_fill, c);
    return hr_prepare_clip_job(call, (const hr_clip *)clip.data, format, job);
}

hr_error *hr_create_video_decoders(const hr_call *call, hr_setup setup, void **state) {
    hr_engine_use use = (hr_engine_use)hr_integer(call, &hr_video_engine_codecs);
    return hr_clip_decoders_create(call->placement == HR_CPU ? HR_NO_ENGINES : use, setup.warnings,
                                   state);
}

hr_error *hr_with_video(const hr_call *call, const hr_file *file, hr_use_video *use,
                        void *context) {
    hr_open_video video;
    hr_error *error = hr_video_open(file, &video);
    error = error ? error : use(call, &video, context);
    hr_video_close(&video);
    return error;
}

hr_error *hr_with_video_bytes(const hr_call *call, hr_bytes bytes, hr_use_video *use,
                              void *context) {
    hr_file file = hr_file_in_memory("the video", (hr_file_part){0, bytes});
    return hr_with_video(call, &file, use, context);
}
