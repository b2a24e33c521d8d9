/* Changing a sound's rate, for `audio_resample` and for the operators that decode. */
#pragma once

#include "kernels/signal/polyphase.h"
#include "op/operator.h"

extern const hr_parameter hr_resampling_quality;

/* The rates may be in any unit. */
typedef struct hr_rates {
    double input, output;
} hr_rates;

/* Shapes the first output, which has this type, as `sound` resampled, and fills in a zeroed job.
 * `sound` is [length] or [length][channels]. */
hr_error *hr_prepare_resampling(const hr_call *call, const hr_tensor *sound, hr_rates rates,
                                hr_dtype dtype, hr_polyphase_job *job);
