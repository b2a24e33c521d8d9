#include "codecs/audio/audio.h"
#include "ops/tensor/axes.h"

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes bytes;
    hr_audio audio;
    HR_TRY(hr_input_bytes(call, "a file's bytes", &bytes));
    const hr_file file = hr_file_in_memory("the file", (hr_file_part){0, bytes});
    HR_TRY(
        hr_decode_audio(&file, (hr_audio_request){.only_counts = true}, (hr_allocator){0}, &audio));
    const int64_t facts[] = {audio.length, audio.channels, audio.rate};
    return hr_write_numbers(call, 0, HR_INT64, facts, HR_INT64, HR_COUNT_OF(facts));
}

const hr_operator hr_op_inspect_audio = {
    .name = "_inspect_audio",
    .help = "Decodes a whole sound without keeping it, and gives its length, channels and rate.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .prepare = prepare,
};
