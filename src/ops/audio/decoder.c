#include "ops/audio/decoding.h"
#include "ops/tensor/axes.h"

#define SECONDS HR_PER_SAMPLE, .min = 0, .max = 1e12, .initial = HR_NUMBERS(0)

static const hr_parameter downmix =
    HR_PARAMETER(BOOL, "downmix", "Gives the mean of the channels, without an axis for them.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter sample_rate =
    HR_PARAMETER(FLOAT, "sample_rate", "If it is above 0, the sound is resampled to this rate.",
                 HR_PER_SAMPLE, .min = -1, .max = HR_MAX_SAMPLE_RATE, .initial = HR_NUMBERS(0));
static const hr_parameter offset =
    HR_PARAMETER(FLOAT, "offset", "The seconds to pass over at the start.", SECONDS);
static const hr_parameter duration =
    HR_PARAMETER(FLOAT, "duration", "If it is above 0, the most seconds to decode.", SECONDS);

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes bytes;
    HR_TRY(hr_input_bytes(call, "a file's bytes", &bytes));
    const hr_file file = hr_file_in_memory("the file", (hr_file_part){0, bytes});
    const hr_audio_request request = {hr_number(call, &offset), hr_number(call, &duration),
                                      hr_flag(call, &downmix)};
    float rate = (float)hr_number(call, &sample_rate);
    HR_TRY(hr_give_audio(call, &file, request, &rate));
    return hr_write_scalar(call, 1, HR_FLOAT32, rate);
}

const hr_operator hr_op_decoders_audio = {
    .name = "decoders.audio",
    .help = "Gives the sound in a file's bytes, with time before channels, and its rate in hertz. "
            "Formats other than WAV and FLAC need the media module.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&downmix, &hr_audio_dtype, &sample_rate, &hr_resampling_quality,
                                &offset, &duration),
    .check = hr_check_audio_dtype,
    .prepare = prepare,
};
