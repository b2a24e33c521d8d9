#include "ops/audio/decoding.h"

#include <stdlib.h>

const hr_parameter hr_audio_dtype = HR_PARAMETER(
    DTYPE, "dtype", "FLOAT gives samples from -1 to 1. INT16 and INT32 fill their ranges.",
    .initial = HR_NUMBERS(HR_FLOAT32));

hr_error *hr_check_audio_dtype(const hr_call *call) {
    const hr_dtype dtype = (hr_dtype)hr_integer(call, &hr_audio_dtype);
    if (dtype == HR_FLOAT32 || dtype == HR_INT16 || dtype == HR_INT32)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`dtype` must be FLOAT, INT16 or INT32, not %s",
                   hr_dtype_name(dtype));
}

static hr_error *resample(const hr_call *call, hr_tensor sound, hr_rates rates) {
    hr_polyphase_job job = {0};
    HR_TRY(hr_prepare_resampling(call, &sound, rates, (hr_dtype)hr_integer(call, &hr_audio_dtype),
                                 &job));
    HR_TRY(hr_allocate_output(call, 0));
    job.base.input[0] = sound.data;
    job.base.output[0] = call->outputs[0]->data;
    job.base.scratch = malloc(hr_kernel_scratch_bytes(&hr_polyphase_kernel, &job));
    if (!job.base.scratch)
        return hr_out_of_memory();
    hr_kernel_run_on_cpu(&hr_polyphase_kernel, &job);
    free(job.base.scratch);
    return NULL;
}

hr_error *hr_give_audio(const hr_call *call, const hr_file *file, hr_audio_request request,
                        float *rate) {
    hr_audio audio;
    request.dtype = (hr_dtype)hr_integer(call, &hr_audio_dtype);
    request.wanted_rate = *rate;
    HR_TRY(hr_decode_audio(file, request, hr_call_allocator(call), &audio));
    const hr_tensor sound = {audio.samples,
                             call->outputs[0]->source,
                             audio.dtype,
                             request.downmixes ? 1 : 2,
                             {audio.length, request.downmixes ? 0 : audio.channels}};
    if (*rate > 0 && *rate != (float)audio.rate)
        return resample(call, sound, (hr_rates){audio.rate, *rate});
    *rate = (float)audio.rate;
    *call->outputs[0] = sound;
    return NULL;
}
