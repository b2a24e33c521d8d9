#include "ops/audio/signal.h"
#include "ops/tensor/axes.h"

#define HERTZ .min = 0, .max = 1e9

enum { SLANEY, HTK };

static const hr_parameter nfilter = HR_PARAMETER(INT, "nfilter", "The number of filters.", .min = 1,
                                                 .max = 1 << 16, .initial = HR_NUMBERS(128));
static const hr_parameter sample_rate = HR_PARAMETER(
    FLOAT, "sample_rate", "The signal's rate, in hertz.", HERTZ, .initial = HR_NUMBERS(44100));
static const hr_parameter freq_low = HR_PARAMETER(
    FLOAT, "freq_low", "Where the first filter starts.", HERTZ, .initial = HR_NUMBERS(0));
static const hr_parameter freq_high =
    HR_PARAMETER(FLOAT, "freq_high", "Where the last one ends. 0 stands for half of the rate.",
                 HERTZ, .initial = HR_NUMBERS(0));
static const hr_parameter normalize =
    HR_PARAMETER(BOOL, "normalize", "Each filter has an area of 1, and not a peak of 1.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter mel_formula =
    HR_PARAMETER(STRING, "mel_formula",
                 "The mel scale. Slaney's is linear up to 1 kHz, and is librosa's default.",
                 .choices = HR_CHOICES("slaney", "htk"));

/* Both scales are in units of their own, since only even steps along them matter. Slaney's rises by
 * 15 up to 1 kHz, and from there by 27 for each factor of 6.4. */
static double to_mel(int formula, double hertz) {
    if (formula == HTK)
        return log1p(hertz / 700);
    return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * log(hertz / 1000) / log(6.4);
}

static double to_hertz(int formula, double mel) {
    if (formula == HTK)
        return 700 * expm1(mel);
    return mel < 15 ? mel * 1000 / 15 : 1000 * exp((mel - 15) / 27 * log(6.4));
}

static double highest_frequency(const hr_call *call) {
    const double given = hr_number(call, &freq_high);
    return given ? given : hr_number(call, &sample_rate) / 2;
}

static hr_error *check(const hr_call *call) {
    if (hr_number(call, &sample_rate) < 1e-9)
        return hr_fail(HR_ERROR_ARGUMENT, "`sample_rate` must be above 0");
    if (highest_frequency(call) - hr_number(call, &freq_low) < 1e-6 * highest_frequency(call))
        return hr_fail(HR_ERROR_ARGUMENT, "`freq_low` must be below the highest frequency, %g",
                       highest_frequency(call));
    return NULL;
}

/* Gives the filter the bins that lie strictly between its first and last corners, in hertz. */
static void fill_triangle(const double corners[3], double peak, double bin_hertz, uint32_t bins,
                          hr_bank_filter *filter, float *weights) {
    filter->first_bin = (uint32_t)fmin(floor(corners[0] / bin_hertz) + 1, bins);
    filter->bin_count = 0;
    for (uint32_t bin = filter->first_bin; bin < bins && bin < corners[2] / bin_hertz; bin++) {
        const double rise = (bin * bin_hertz - corners[0]) / (corners[1] - corners[0]),
                     fall = (corners[2] - bin * bin_hertz) / (corners[2] - corners[1]);
        weights[filter->bin_count++] = (float)fmin(peak * fmax(fmin(rise, fall), 0), 1e38);
    }
}

static void fill_filters(const hr_call *call, const hr_filter_bank_job *job,
                         hr_bank_filter *filters) {
    const int formula = hr_integer(call, &mel_formula);
    const double low = to_mel(formula, hr_number(call, &freq_low)),
                 step = (to_mel(formula, highest_frequency(call)) - low) / (job->filters + 1),
                 bin_hertz = hr_number(call, &sample_rate) / 2 / (job->bins - 1);
    double corners[3] = {0, hr_number(call, &freq_low), to_hertz(formula, low + step)};
    for (uint32_t i = 0, used = 0; i < job->filters; used += filters[i++].bin_count) {
        memmove(corners, corners + 1, 2 * sizeof *corners);
        corners[2] = i + 1 < job->filters ? to_hertz(formula, low + (i + 2) * step)
                                          : highest_frequency(call);
        filters[i].first_weight = used;
        fill_triangle(corners, hr_flag(call, &normalize) ? 2 / (corners[2] - corners[0]) : 1,
                      bin_hertz, job->bins, &filters[i],
                      hr_bank_weights(filters, job->filters) + used);
    }
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    int axis = hr_max(input->ndim - 2, 0);
    hr_bank_filter *filters;
    HR_TRY(hr_require_floats(call));
    if (input->layout[0])
        HR_TRY(hr_find_axis(input, 'f', &axis));
    if (!input->ndim || input->shape[axis] < 2)
        return hr_fail(HR_ERROR_DATA, "expected a spectrum with at least 2 bins");
    /* No bin is under more than two triangles. */
    HR_TRY(hr_begin_filter_bank(call, job, axis, hr_integer(call, &nfilter),
                                2 * (size_t)input->shape[axis], &filters));
    fill_filters(call, job, filters);
    return NULL;
}

const hr_operator hr_op_mel_filter_bank = {
    .name = "mel_filter_bank",
    .help =
        "Sums a float32 spectrogram's bins under triangles that are evenly spaced in pitch. The "
        "bins are the axis f, or without a layout the last axis but one.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters =
        HR_PARAMETERS(&nfilter, &sample_rate, &freq_low, &freq_high, &normalize, &mel_formula),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_filter_bank_kernel,
    .fusion = &hr_filter_bank_fusion,
};
