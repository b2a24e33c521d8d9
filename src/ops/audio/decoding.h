/* What the operators that decode sound share. */
#pragma once

#include "codecs/audio/audio.h"
#include "ops/audio/resampling.h"

extern const hr_parameter hr_audio_dtype;

hr_error *hr_check_audio_dtype(const hr_call *call);
/* Gives the first output a file's sound. It is resampled to `*rate` if that is above 0, and `*rate`
 * otherwise becomes the file's own. The request's type is taken from the call. */
hr_error *hr_give_audio(const hr_call *call, const hr_file *file, hr_audio_request request,
                        float *rate);
