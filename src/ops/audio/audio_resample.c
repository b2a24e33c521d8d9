#include "codecs/audio/audio.h"
#include "ops/audio/resampling.h"

#define RATE HR_PER_SAMPLE, .min = 0, .max = 1e30

const hr_parameter hr_resampling_quality = HR_PARAMETER(
    FLOAT, "quality",
    "Sets the length of the resampling filter: 3 lobes a side at 0, 16 at 50 and 64 at 100.",
    .min = 0, .max = 100, .initial = HR_NUMBERS(50));
static const hr_parameter in_rate = HR_PARAMETER(FLOAT, "in_rate", "The input's rate.", RATE);
static const hr_parameter out_rate =
    HR_PARAMETER(FLOAT, "out_rate", "The output's rate, in the same unit.", RATE);
static const hr_parameter scale =
    HR_PARAMETER(FLOAT, "scale", "In their place, the output's rate over the input's.", RATE);
static const hr_parameter out_length =
    HR_PARAMETER(INT, "out_length", "In their place, the output's length.", HR_PER_SAMPLE, .min = 0,
                 .max = HR_MAX_AUDIO_SAMPLES);
static const hr_parameter dtype = HR_PARAMETER(
    DTYPE, "dtype",
    "The output's type. The default is the input's. The whole range of an integer type stands for "
    "-1 to 1.");

static bool is_unsigned(hr_dtype type) {
    return !hr_dtype_is_float(type) && !hr_dtype_is_signed_integer(type);
}

/* Samples are filtered in the output's range, which is 0 to 1 if it is unsigned. */
static void choose_scales(hr_polyphase_job *job) {
    job->input_scale = (float)(1 / hr_dtype_white(job->from));
    job->output_scale = (float)hr_dtype_white(job->to);
    if (is_unsigned(job->from) == is_unsigned(job->to))
        return;
    job->input_scale *= is_unsigned(job->to) ? 0.5F : 2;
    job->input_shift = is_unsigned(job->to) ? 0.5F : -1;
}

hr_error *hr_prepare_resampling(const hr_call *call, const hr_tensor *sound, hr_rates rates,
                                hr_dtype type, hr_polyphase_job *job) {
    const double quality = hr_number(call, &hr_resampling_quality);
    const int lobes = (int)round(0.007 * quality * quality - 0.09 * quality + 3);
    const double length = (double)sound->shape[0],
                 channels = sound->ndim > 1 ? (double)sound->shape[1] : 1;
    const double output_length = ceil(length * rates.output / rates.input);
    if (channels < 1 || channels > HR_MAX_AUDIO_CHANNELS)
        return hr_fail(
            HR_ERROR_DATA,
            "the last axis has %.0f channels, but must have from 1 to %d; time comes first",
            channels, HR_MAX_AUDIO_CHANNELS);
    if (fmax(length, output_length) * channels > HR_MAX_AUDIO_SAMPLES)
        return hr_fail(HR_ERROR_DATA, "%.0f samples are over the limit of %d for resampling",
                       fmax(length, output_length) * channels, HR_MAX_AUDIO_SAMPLES);
    hr_shape_like(call->outputs[0], sound);
    call->outputs[0]->shape[0] = job->output_length = (uint32_t)output_length;
    call->outputs[0]->dtype = job->to = type;
    job->from = sound->dtype;
    job->length = (uint32_t)length;
    job->channels = (uint32_t)channels;
    job->step = job->output_length ? rates.input / rates.output : 1;
    choose_scales(job);
    float *table;
    HR_TRY(hr_call_constants(call, &job->base, hr_plan_polyphase(job, lobes), (void **)&table));
    hr_fill_polyphase_table(job, lobes, table);
    return NULL;
}

static hr_error *check(const hr_call *call) {
    HR_TRY(hr_together(call, &in_rate, &out_rate));
    if (hr_given(call, &in_rate) + hr_given(call, &scale) + hr_given(call, &out_length) == 1)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "give just one of `scale`, `out_length`, and `in_rate` with `out_rate`");
}

/* Rates are rounded to float32, as in DALI, which decides the length where it is nearly whole. */
static hr_error *choose_rates(const hr_call *call, hr_rates *rates) {
    const double length = (double)call->inputs[0]->shape[0];
    if (hr_given(call, &out_length)) {
        *rates = (hr_rates){fmax(length, 1), hr_number(call, &out_length)};
        return length || !rates->output ? NULL : hr_fail(HR_ERROR_DATA, "the signal is empty");
    }
    *rates = hr_given(call, &scale)
                 ? (hr_rates){1, (float)hr_number(call, &scale)}
                 : (hr_rates){(float)hr_number(call, &in_rate), (float)hr_number(call, &out_rate)};
    return rates->input > 0 ? NULL : hr_fail(HR_ERROR_ARGUMENT, "`in_rate` must be above 0");
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *sound = call->inputs[0];
    hr_rates rates;
    if (sound->ndim != 1 && sound->ndim != 2)
        return hr_fail(HR_ERROR_DATA, "expected time, and perhaps channels, not %d dimensions",
                       sound->ndim);
    HR_TRY(choose_rates(call, &rates));
    return hr_prepare_resampling(call, sound, rates, hr_dtype_or(call, &dtype, sound->dtype), job);
}

const hr_operator hr_op_audio_resample = {
    .name = "audio_resample",
    .help = "Changes a sound's rate with a windowed sinc filter, and rounds its length up. What a "
            "lower rate cannot hold is filtered out.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters =
        HR_PARAMETERS(&in_rate, &out_rate, &scale, &out_length, &hr_resampling_quality, &dtype),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_polyphase_kernel,
};
