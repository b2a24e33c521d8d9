#include "ops/readers/reading.h"

#include "base/checksum.h"
#include "base/secrets.h"
#include "storage/address.h"
#include "streaming/stream.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const hr_parameter hr_random_shuffle =
    HR_PARAMETER(BOOL, "random_shuffle", "Reads the shard in a new random order each epoch.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_shuffle_after_epoch =
    HR_PARAMETER(BOOL, "shuffle_after_epoch",
                 "Shuffles, and also deals the samples to the shards afresh each epoch.",
                 .initial = HR_NUMBERS(0));
const hr_parameter hr_reshuffle_seed =
    HR_PARAMETER(INT, "shuffle_after_epoch_seed",
                 "Decides the order and the dealing of `shuffle_after_epoch`, in place of `seed`. "
                 "All ranks must give the same.");
const hr_parameter hr_num_shards =
    HR_PARAMETER(INT, "num_shards", "How many readers share the data set.", .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(1));
const hr_parameter hr_shard_id = HR_PARAMETER(INT, "shard_id", "The shard to read first.", .min = 0,
                                              .max = INT32_MAX, .initial = HR_NUMBERS(0));
const hr_parameter hr_stick_to_shard = HR_PARAMETER(
    BOOL, "stick_to_shard", "Reads the same shard every epoch, instead of moving on to the next.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_pad_last_batch = HR_PARAMETER(
    BOOL, "pad_last_batch",
    "Repeats an epoch's last sample until all shards have the same number of whole batches.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_sample_index = HR_PARAMETER(
    INT, "sample_index", "The sample to read, in place of the reader's own order.", HR_PER_SAMPLE);
const hr_parameter hr_replacement_indices = HR_PARAMETER(
    INT, "replacement_indices", "The samples that may take the place of a bad one that is skipped.",
    HR_PER_SAMPLE | HR_FOR_REPLACEMENTS, .max_count = HR_ANY_COUNT);

hr_error *hr_set_up_order(const hr_call *call, hr_setup setup, hr_reader *reader) {
    hr_sampler *sampler = &reader->sampler;
    bool reshards = hr_flag(call, &hr_shuffle_after_epoch);
    *sampler = (hr_sampler){
        .shard_count = hr_integer(call, &hr_num_shards),
        .shard = hr_integer(call, &hr_shard_id),
        .batch_size = setup.batch_size,
        .sticks_to_shard = reshards || hr_flag(call, &hr_stick_to_shard),
        .pads_last_batch = hr_flag(call, &hr_pad_last_batch),
        .shuffles = reshards || hr_flag(call, &hr_random_shuffle),
        .reshards = reshards,
        .seed = call->random.key,
    };
    if (reshards && hr_given(call, &hr_reshuffle_seed)) {
        uint64_t seed = (uint64_t)(int64_t)fmod(hr_number(call, &hr_reshuffle_seed), 0x1p63);
        sampler->seed = sampler->shared_seed = hr_random_key(seed, 1);
    }
    reader->lacks_replacements =
        hr_given(call, &hr_sample_index) && !hr_given(call, &hr_replacement_indices);
    if (sampler->shard >= sampler->shard_count)
        return hr_fail(HR_ERROR_ARGUMENT, "`shard_id` is %d, but there are only %d shard(s)",
                       sampler->shard, sampler->shard_count);
    return NULL;
}

hr_error *hr_start_reader(const hr_call *call, hr_setup setup, int64_t samples, hr_reader *reader) {
    hr_sampler *sampler = &reader->sampler;
    HR_TRY(hr_set_up_order(call, setup, reader));
    sampler->samples = samples;
    if (samples < sampler->shard_count)
        return hr_fail(HR_ERROR_ARGUMENT, "%" PRId64 " sample(s) cannot fill %d shards", samples,
                       sampler->shard_count);
    return NULL;
}

hr_error *hr_start_file_reader(const hr_call *call, hr_setup setup, int64_t samples,
                               hr_reader *reader) {
    HR_TRY(hr_start_reader(call, setup, samples, reader));
    reader->versions = calloc((size_t)samples, sizeof *reader->versions);
    return reader->versions ? NULL : hr_out_of_memory();
}

void hr_fingerprint(hr_reader *reader, const char *name, int64_t number) {
    char shown[PATH_MAX];
    name = hr_shown_address(name, shown); /* signatures are renewed */
    const int64_t parts[] = {reader->fingerprint,
                             hr_crc32c((hr_bytes){(const uint8_t *)name, strlen(name)}), number};
    reader->fingerprint = hr_crc32c((hr_bytes){(const uint8_t *)parts, sizeof parts});
}

void hr_reader_free(hr_reader *reader) {
    hr_stream_close(reader->stream);
    free(reader->versions);
    hr_strings_free(&reader->classes);
    hr_strings_free(&reader->left_out.names);
}

static hr_error *take_index(const hr_call *call, const hr_parameter *parameter, int place,
                            size_t *index) {
    int64_t samples = ((const hr_reader *)call->state)->sampler.samples;
    double given = hr_number_at(call, parameter, place);
    if (given < 0 || given >= (double)samples)
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` %s %.0f, but there are %" PRId64 " samples",
                       parameter->name, parameter->max_count > 1 ? "has" : "is", given, samples);
    *index = (size_t)given;
    return NULL;
}

hr_error *hr_choose_sample(const hr_call *call, size_t *index) {
    const hr_sampler *sampler = &((const hr_reader *)call->state)->sampler;
    if (call->replacement && hr_given(call, &hr_replacement_indices)) {
        uint64_t count = (uint64_t)hr_count(call, &hr_replacement_indices);
        if (!count)
            return hr_fail(HR_ERROR_ARGUMENT, "`replacement_indices` is empty");
        return take_index(call, &hr_replacement_indices, (int)(call->replacement % count), index);
    }
    /* For a replacement, the framework passes in another sample's `sample_index`. */
    if (hr_given(call, &hr_sample_index))
        return take_index(call, &hr_sample_index, 0, index);
    *index = (size_t)(call->replacement
                          ? hr_sampler_replacement(sampler, call->position, call->replacement)
                          : hr_sampler_index(sampler, call->position));
    return NULL;
}

static hr_error *keep_text(const hr_call *call, const char *text, char **copy) {
    size_t size = strlen(text) + 1;
    HR_TRY(hr_call_allocate(call, size, (void **)copy));
    memcpy(*copy, text, size);
    return NULL;
}

hr_error *hr_set_source(const hr_call *call, int output, const char *format, ...) {
    char text[2 * PATH_MAX + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hr_hide_secrets(text);
    return keep_text(call, text, (char **)&call->outputs[output]->source);
}

hr_error *hr_set_path(const hr_call *call, const char *root, const char *name, const char **path) {
    char text[2 * PATH_MAX + 64];
    root = *name == '/' || hr_is_address(name) ? "" : root;
    while (hr_is_address(root) && strncmp(name, "./", 2) == 0) /* a store takes keys literally */
        name += 2;
    /* A query, such as a signature for a whole folder, stays at the end. */
    int length = (int)(strncmp(root, "http", 4) == 0 && hr_is_address(root) ? strcspn(root, "?")
                                                                            : strlen(root));
    bool needs_slash = length && root[length - 1] != '/';
    snprintf(text, sizeof text, "%.*s%s%s%s", length, root, needs_slash ? "/" : "", name,
             root + length);
    HR_TRY(keep_text(call, text, (char **)path));
    call->outputs[0]->source = *path;
    return hr_is_address(text) ? hr_set_source(call, 0, "%s", text) : NULL;
}

hr_error *hr_check_unchanged(const hr_call *call, size_t index, const hr_file *file) {
    if (file->place != HR_FILE_REMOTE)
        return NULL;
    const hr_file_version *version = &file->version;
    unsigned digest = hr_crc32c((hr_bytes){(const uint8_t *)version->tag, strlen(version->tag)});
    unsigned first = 0, now = (digest + 2 * (unsigned)version->size) | 1;
    atomic_compare_exchange_strong(&((const hr_reader *)call->state)->versions[index], &first, now);
    return !first || first == now ? NULL : hr_fail_changed(file->path);
}

hr_error *hr_read_whole_file(const hr_call *call, const char *path, hr_file *file) {
    HR_TRY(
        hr_file_open_holding(call->directory, path, HR_WHOLE_FILE, hr_call_allocator(call), file));
    hr_file_close(file);
    hr_set_vector(call->outputs[0], file->held.bytes.data, HR_UINT8, file->held.bytes.size);
    return NULL;
}

hr_error *hr_read_sample_file(const hr_call *call, size_t index, const char *path) {
    hr_file file;
    HR_TRY(hr_read_whole_file(call, path, &file));
    return hr_check_unchanged(call, index, &file);
}

void hr_set_vector(hr_tensor *output, const void *data, hr_dtype dtype, size_t count) {
    *output = (hr_tensor){count ? (void *)data : "", output->source, dtype, 1, {(int64_t)count}};
}
