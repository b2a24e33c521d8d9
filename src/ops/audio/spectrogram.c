#include "kernels/signal/spectra.h"
#include "ops/audio/signal.h"
#include "ops/tensor/axes.h"

#include <stdlib.h>

#define FFT_SIZE .min = 1, .max = HR_MAX_FFT_SIZE

static const hr_parameter nfft =
    HR_PARAMETER(INT, "nfft",
                 "The size of the transform, which gives `nfft // 2 + 1` bins. The default is the "
                 "number of samples that it takes, and a larger one adds zeros.",
                 FFT_SIZE);
static const hr_parameter power =
    HR_PARAMETER(INT, "power", "1 gives magnitudes, and 2 their squares.", .min = 1, .max = 2,
                 .initial = HR_NUMBERS(2));
static const hr_parameter window_length = HR_PARAMETER(
    INT, "window_length", "The samples in a frame.", FFT_SIZE, .initial = HR_NUMBERS(512));
static const hr_parameter window_step =
    HR_PARAMETER(INT, "window_step", "The samples from one frame to the next.", .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(256));
static const hr_parameter window_fn =
    HR_PARAMETER(FLOAT, "window_fn",
                 "A weight for each sample of a frame. The default is a Hann window, taken at the "
                 "middle of each sample.",
                 .max_count = HR_MAX_FFT_SIZE, .min = -1e30, .max = 1e30);
static const hr_parameter center_windows =
    HR_PARAMETER(BOOL, "center_windows",
                 "Frames are centred on the multiples of the step. Otherwise they start there, and "
                 "lie inside the signal.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter reflect_padding =
    HR_PARAMETER(BOOL, "reflect_padding", "The signal is mirrored at its ends, not padded with 0.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter layout =
    HR_PARAMETER(STRING, "layout", "The order of the output's axes: frequency and time.",
                 .choices = HR_CHOICES("ft", "tf"));
static const hr_parameter signal_length =
    HR_PARAMETER(INT, "signal_length", "The signal is first cut, or padded with 0, to this length.",
                 .min = 1, .max = HR_MAX_SIGNAL_LENGTH);
static const hr_parameter drop_last_frame =
    HR_PARAMETER(BOOL, "drop_last_frame", "Leaves out the last frame.", .initial = HR_NUMBERS(0));
static const hr_parameter axis =
    HR_PARAMETER(INT, "axis", "The axis to transform.", .min = -HR_MAX_DIMENSIONS,
                 .max = HR_MAX_DIMENSIONS, .initial = HR_NUMBERS(-1));

static hr_error *check(const hr_call *call) {
    const int length = hr_integer(call, &window_length), weights = hr_count(call, &window_fn);
    if (weights && weights != length)
        return hr_fail(HR_ERROR_ARGUMENT, "`window_fn` has %d values, but `window_length` is %d",
                       weights, length);
    if (hr_given(call, &nfft) && hr_integer(call, &nfft) < length)
        return hr_fail(HR_ERROR_ARGUMENT, "`nfft` is %d, which is less than `window_length`, %d",
                       hr_integer(call, &nfft), length);
    return NULL;
}

/* Gives the job its transform, for windows that are so long unless it is shorter. Returns the bytes
 * of its table. */
static size_t plan_transform(const hr_call *call, int length, hr_spectra_job *job) {
    job->fft = hr_plan_fft((uint32_t)(hr_given(call, &nfft) ? hr_integer(call, &nfft) : length));
    job->window_length = hr_min(length, (int)job->fft.size);
    job->takes_root = hr_integer(call, &power) == 1;
    return hr_spectra_table_floats(job) * sizeof(float);
}

/* The state is the jobs' table. */
static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_spectra_job job = {0};
    float *table = *state = malloc(plan_transform(call, hr_integer(call, &window_length), &job));
    if (!table || !hr_fill_fft_table(&job.fft, table))
        return hr_out_of_memory();
    for (int n = 0; n < job.window_length; n++)
        table[job.fft.table_floats + n] =
            (float)(hr_count(call, &window_fn)
                        ? hr_number_at(call, &window_fn, n)
                        : (1 - cos(2 * M_PI * (n + 0.5) / job.window_length)) / 2);
    return NULL;
}

static hr_error *check_size(const hr_call *call) {
    const size_t samples = hr_tensor_elements(call->inputs[0]);
    HR_TRY(hr_require_floats(call));
    if (!samples)
        return hr_fail(HR_ERROR_DATA, "the signal is empty");
    if (samples > HR_MAX_SIGNAL_LENGTH)
        return hr_fail(HR_ERROR_DATA, "%zu samples are over the limit of %d", samples,
                       HR_MAX_SIGNAL_LENGTH);
    return NULL;
}

static hr_error *check_one_channel(const hr_tensor *input) {
    int long_axes = 0;
    for (int d = 0; d < input->ndim; d++)
        long_axes += input->shape[d] > 1;
    if (long_axes <= 1)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "expected one channel, but %d axes are longer than 1; decode with `downmix`",
                   long_axes);
}

static hr_error *prepare_spectrogram(const hr_call *call, void *opaque) {
    hr_spectra_job *job = opaque;
    HR_TRY(check_size(call));
    HR_TRY(check_one_channel(call->inputs[0]));
    const int samples = (int)hr_tensor_elements(call->inputs[0]);
    const bool is_centred = hr_flag(call, &center_windows), time_leads = hr_flag(call, &layout);
    job->base.constants = call->state;
    job->base.constant_bytes = plan_transform(call, hr_integer(call, &window_length), job);
    job->padded_length =
        hr_given(call, &signal_length) ? hr_integer(call, &signal_length) : samples;
    job->length = hr_min(samples, job->padded_length);
    job->signals = 1;
    job->reflects = hr_flag(call, &reflect_padding);
    job->step = hr_integer(call, &window_step);
    job->lead = is_centred ? job->window_length / 2 : 0;
    const int travel = job->padded_length - (is_centred ? 0 : job->window_length);
    const int frames = travel / job->step + !hr_flag(call, &drop_last_frame);
    if (travel < 0 || !frames)
        return hr_fail(HR_ERROR_DATA, "%d samples are too few for one frame", samples);
    job->frames = (uint32_t)frames;
    job->run = time_leads ? 1 : job->frames;
    const int64_t bins = hr_fft_bins(&job->fft);
    hr_shape_like(call->outputs[0],
                  time_leads ? &(hr_tensor){.dtype = HR_FLOAT32, 2, {frames, bins}, "tf"}
                             : &(hr_tensor){.dtype = HR_FLOAT32, 2, {bins, frames}, "ft"});
    return NULL;
}

#define SPECTROGRAM_PARAMETERS                                                                     \
    &nfft, &window_length, &window_step, &window_fn, &power, &center_windows, &reflect_padding,    \
        &layout
#define SPECTROGRAM                                                                                \
    .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .check = check, .create = create, .destroy = free,       \
    .prepare = prepare_spectrogram, .kernel = &hr_spectra_kernel, .fusion = &hr_transform_fusion

const hr_operator hr_op_spectrogram = {
    .name = "spectrogram",
    .help = "Gives the spectrum of each frame of a float32 signal that has one channel.",
    .parameters = HR_PARAMETERS(SPECTROGRAM_PARAMETERS),
    SPECTROGRAM,
};

const hr_operator hr_op_speech_spectrogram = {
    .name = "_speech_spectrogram",
    .help = "A spectrogram whose frames are counted as speech models count them.",
    .parameters = HR_PARAMETERS(SPECTROGRAM_PARAMETERS, &signal_length, &drop_last_frame),
    SPECTROGRAM,
};

static hr_error *fill_unwindowed_table(const hr_spectra_job *job, float *table) {
    if (!table || !hr_fill_fft_table(&job->fft, table))
        return hr_out_of_memory();
    for (int n = 0; n < job->window_length; n++)
        table[job->fft.table_floats + n] = 1;
    return NULL;
}

/* With `nfft`, the state is a table that serves every sample. */
static hr_error *create_power_spectrum(const hr_call *call, hr_setup setup, void **state) {
    hr_spectra_job job = {0};
    if (!hr_given(call, &nfft))
        return NULL;
    *state = malloc(plan_transform(call, HR_MAX_FFT_SIZE, &job));
    return fill_unwindowed_table(&job, *state);
}

/* The axis and those before it count as one signal, whose frames follow each other. */
static hr_error *prepare_power_spectrum(const hr_call *call, void *opaque) {
    hr_spectra_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    int along;
    float *table;
    HR_TRY(check_size(call));
    HR_TRY(hr_resolve_axis(hr_integer(call, &axis), input->ndim, &along));
    job->step = (int)input->shape[along];
    if (!hr_given(call, &nfft) && job->step > HR_MAX_FFT_SIZE)
        return hr_fail(HR_ERROR_DATA, "%d samples are over the limit of %d for one transform",
                       job->step, HR_MAX_FFT_SIZE);
    job->base.constants = call->state;
    job->base.constant_bytes = plan_transform(call, job->step, job);
    if (!call->state) {
        HR_TRY(hr_call_constants(call, &job->base, job->base.constant_bytes, (void **)&table));
        HR_TRY(fill_unwindowed_table(job, table));
    }
    job->length = job->padded_length = (int)hr_extent_of(input, 0, along + 1);
    job->signals = (int)hr_extent_of(input, along + 1, input->ndim);
    job->run = (uint32_t)job->signals;
    job->frames = (uint32_t)hr_extent_of(input, 0, along) * job->run;
    hr_shape_like(call->outputs[0], input);
    call->outputs[0]->shape[along] = hr_fft_bins(&job->fft);
    return NULL;
}

const hr_operator hr_op_power_spectrum = {
    .name = "power_spectrum",
    .help = "Gives the unscaled spectrum of float32 data along one axis. Samples past `nfft` are "
            "left out.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&axis, &nfft, &power),
    .create = create_power_spectrum,
    .destroy = free,
    .prepare = prepare_power_spectrum,
    .kernel = &hr_spectra_kernel,
};
