#include "ops/readers/streaming.h"

#include "storage/address.h"
#include "storage/patterns.h"

const hr_parameter hr_window_bytes = HR_PARAMETER(
    INT, "window_bytes",
    "For a stream: about how much is read at a time, and shuffled together. Up to four times this "
    "is held in memory.",
    .min = 1 << 12, .max = 1LL << 36, .initial = HR_NUMBERS(128 << 20));

hr_error *hr_start_streaming(const hr_call *call, hr_setup setup, hr_part_source *source,
                             hr_reader *reader) {
    hr_error *error = hr_set_up_order(call, setup, reader);
    if (!error && (hr_given(call, &hr_sample_index) || hr_given(call, &hr_replacement_indices)))
        error = hr_fail(HR_ERROR_ARGUMENT, "a stream is read in its own order, so it takes no "
                                           "`sample_index` and no `replacement_indices`");
    if (error) {
        source->destroy(source);
        return error;
    }
    hr_stream_options options = {reader->sampler, (size_t)hr_number(call, &hr_window_bytes),
                                 (int64_t)setup.batch_size * setup.batches_in_flight};
    return hr_stream_create(source, options, &reader->stream);
}

hr_error *hr_take_streamed_sample(const hr_call *call, hr_part **part, int64_t *index) {
    return hr_stream_take(((const hr_reader *)call->state)->stream, call->position,
                          call->replacement, part, index);
}

hr_error *hr_expand_paths(const hr_call *call, const hr_parameter *patterns, hr_strings *paths) {
    const hr_strings *list = hr_string_list(call, patterns);
    for (size_t i = 0; i < list->count; i++)
        HR_TRY(hr_expand_pattern(hr_strings_at(list, i), paths));
    return NULL;
}

void hr_fingerprint_archive(hr_reader *reader, const char *path, int64_t number) {
    char shown[PATH_MAX];
    hr_fingerprint(reader, basename(hr_shown_address(path, shown)), number);
}
