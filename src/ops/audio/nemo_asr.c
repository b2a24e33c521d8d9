#include "base/sizes.h"
#include "formats/nemo/manifest.h"
#include "ops/audio/decoding.h"
#include "ops/readers/reading.h"
#include "ops/tensor/axes.h"
#include "storage/address.h"
#include "storage/text_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define OUTPUT(name, help, is_on)                                                                  \
    HR_PARAMETER(BOOL, name, help, .initial = HR_NUMBERS(is_on), .adds_outputs = 1)

/* The first request for an object takes this much, which is all of most utterances. */
enum { FIRST_REQUEST_BYTES = 1 << 20 };

static const hr_parameter manifest_filepaths = HR_PARAMETER(
    STRING, "manifest_filepaths",
    "The manifests. A relative path in one starts from the working directory if the file is "
    "there, and otherwise from the manifest's folder.",
    HR_REQUIRED, .max_count = HR_ANY_COUNT);
static const hr_parameter read_sample_rate =
    OUTPUT("read_sample_rate", "Adds an output: the sound's rate, in hertz.", 1);
static const hr_parameter read_text =
    OUTPUT("read_text", "Adds an output: the transcript, as UTF-8 bytes.", 1);
static const hr_parameter read_idxs = OUTPUT(
    "read_idxs", "Adds an output: the sample's int64 index among those read from its manifest.", 0);
static const hr_parameter downmix =
    HR_PARAMETER(BOOL, "downmix", "Gives the mean of the channels, without an axis for them.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter sample_rate =
    HR_PARAMETER(FLOAT, "sample_rate", "If it is above 0, the sound is resampled to this rate.",
                 .min = -1, .max = HR_MAX_SAMPLE_RATE, .initial = HR_NUMBERS(-1));
static const hr_parameter min_duration =
    HR_PARAMETER(FLOAT, "min_duration",
                 "If it is above 0, lines with a shorter duration, or none, are left out.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter max_duration = HR_PARAMETER(
    FLOAT, "max_duration", "If it is above 0, lines with a longer duration are left out.",
    .initial = HR_NUMBERS(0));
static const hr_parameter bucket_size = HR_PARAMETER(
    INT, "bucket_size",
    "If it is above 0, a batch holds sounds of similar duration. Each shard is sorted by duration, "
    "and shuffling mixes the samples within buckets of this many, and then the batches.",
    .min = 0, .max = INT32_MAX, .initial = HR_NUMBERS(0));

typedef struct entry {
    hr_utterance utterance;
    int manifest;
    int64_t index; /* in that manifest */
} entry;

typedef struct reader {
    hr_reader base;
    hr_text *manifests; /* which hold the entries' strings */
    int manifest_count;
    entry *entries;
    size_t count, capacity;
    int64_t *by_length;
} reader;

static int64_t count_outputs(const hr_call *call) {
    return 1 + hr_flag(call, &read_sample_rate) + hr_flag(call, &read_text) +
           hr_flag(call, &read_idxs);
}

static const char *manifest_path(const hr_call *call, int manifest) {
    return hr_strings_at(hr_string_list(call, &manifest_filepaths), (size_t)manifest);
}

static bool has_wanted_duration(const hr_call *call, double duration) {
    const double most = hr_number(call, &max_duration);
    return duration >= hr_number(call, &min_duration) && (most <= 0 || duration <= most);
}

/* Consumes the fault of a line. It is either skipped or returned. */
static hr_error *refuse_line(hr_setup setup, const char *manifest, size_t line, hr_error *fault) {
    char shown[PATH_MAX], source[PATH_MAX + 32];
    snprintf(source, sizeof source, "%s: line %zu", hr_shown_address(manifest, shown), line);
    fault = hr_error_within(fault, "%s", source);
    return setup.skips && hr_error_is_skippable(fault)
               ? hr_skips_add(setup.skips, -1, 0, source, fault)
               : fault;
}

static hr_error *parse_line(const hr_call *call, char *line, hr_utterance *utterance) {
    HR_TRY(hr_parse_utterance(line, utterance));
    if (hr_flag(call, &bucket_size) && !utterance->duration)
        return hr_fail(HR_ERROR_DATA, "it has no \"duration\", which `bucket_size` needs");
    return NULL;
}

static hr_error *add_entry(reader *r, entry added) {
    if (!hr_reserve(&r->entries, &r->capacity, r->count + 1, sizeof added))
        return hr_out_of_memory();
    r->entries[r->count++] = added;
    /* The duration decides the order of buckets, so a checkpoint depends on it. */
    const double seconds[] = {added.utterance.offset, added.utterance.duration};
    int64_t bits[2];
    memcpy(bits, seconds, sizeof bits);
    hr_fingerprint(&r->base, added.utterance.path, bits[0]);
    hr_fingerprint(&r->base, "", bits[1]);
    return NULL;
}

static hr_error *read_manifest(const hr_call *call, hr_setup setup, reader *r, int manifest) {
    const char *path = manifest_path(call, manifest);
    HR_TRY(hr_read_text_file(path, &r->manifests[manifest]));
    hr_lines lines = hr_lines_of(&r->manifests[manifest]);
    entry next = {.manifest = manifest};
    bool has_text = false;
    for (char *line; (line = hr_next_line(&lines));) {
        hr_error *fault = parse_line(call, line, &next.utterance);
        if (fault) {
            HR_TRY(refuse_line(setup, path, lines.number, fault));
        } else if (has_wanted_duration(call, next.utterance.duration)) {
            HR_TRY(add_entry(r, next));
            next.index++;
            has_text |= next.utterance.text != NULL;
        } else {
            HR_TRY(hr_leave_out(&r->base.left_out, next.utterance.path, "", ""));
        }
    }
    if (has_text || !next.index || !hr_flag(call, &read_text))
        return NULL;
    char shown[PATH_MAX];
    return hr_strings_add(setup.warnings,
                          "no line of %s has a \"text\", so every transcript is empty",
                          hr_shown_address(path, shown));
}

static hr_error *explain_lack_of_samples(const hr_call *call, hr_setup setup, const reader *r) {
    if (r->base.left_out.count)
        return hr_fail(HR_ERROR_DATA, "`min_duration` and `max_duration` leave out every line");
    if (setup.skips && setup.skips->count)
        return hr_fail(HR_ERROR_DATA, "no line could be read: %s",
                       hr_error_message(setup.skips->items->reason));
    return hr_fail(HR_ERROR_DATA, "%s is empty",
                   r->manifest_count ? manifest_path(call, 0) : "`manifest_filepaths`");
}

static int compare_durations(const void *left, const void *right, void *entries) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    const double difference = ((const entry *)entries)[a].utterance.duration -
                              ((const entry *)entries)[b].utterance.duration;
    return difference ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

static hr_error *sort_by_length(const hr_call *call, reader *r) {
    if (!(r->by_length = calloc(r->count, sizeof *r->by_length)))
        return hr_out_of_memory();
    for (size_t i = 0; i < r->count; i++)
        r->by_length[i] = (int64_t)i;
    qsort_r(r->by_length, r->count, sizeof *r->by_length, compare_durations, r->entries);
    r->base.sampler.by_length = r->by_length;
    r->base.sampler.bucket_size = hr_integer(call, &bucket_size);
    hr_fingerprint(&r->base, bucket_size.name, r->base.sampler.bucket_size);
    return NULL;
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    const int count = hr_count(call, &manifest_filepaths);
    reader *r = *state = calloc(1, sizeof *r);
    if (!r || !(r->manifests = calloc((size_t)count + 1, sizeof *r->manifests)))
        return hr_out_of_memory();
    r->manifest_count = count;
    for (int i = 0; i < count; i++)
        HR_TRY(read_manifest(call, setup, r, i));
    if (!r->count)
        return explain_lack_of_samples(call, setup, r);
    HR_TRY(hr_start_file_reader(call, setup, (int64_t)r->count, &r->base));
    return hr_flag(call, &bucket_size) ? sort_by_length(call, r) : NULL;
}

static void destroy(void *state) {
    reader *r = state;
    hr_reader_free(&r->base);
    for (int i = 0; i < r->manifest_count; i++)
        hr_text_free(&r->manifests[i]);
    free(r->manifests);
    free(r->entries);
    free(r->by_length);
    free(r);
}

static hr_error *open_under(const hr_call *call, const char *folder, const char *name,
                            hr_file *file) {
    const char *path;
    HR_TRY(hr_set_path(call, folder, name, &path));
    return hr_file_open_holding(call->directory, path,
                                hr_is_address(path) ? FIRST_REQUEST_BYTES : 0,
                                hr_call_allocator(call), file);
}

static hr_error *open_sound(const hr_call *call, const entry *chosen, hr_file *file) {
    const char *name = chosen->utterance.path, *manifest = manifest_path(call, chosen->manifest);
    const size_t before_query = hr_is_address(manifest) ? strcspn(manifest, "?") : strlen(manifest);
    const char *slash = memrchr(manifest, '/', before_query);
    hr_error *error = open_under(call, "", name, file);
    if (!error || hr_error_kind_of(error) != HR_ERROR_IO || !slash || *name == '/' ||
        hr_is_address(name))
        return error;
    hr_error_free(error);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - manifest), manifest);
    return open_under(call, folder, name, file);
}

static hr_error *read_sound(const hr_call *call, size_t index, const entry *chosen, float *rate) {
    const hr_audio_request request = {chosen->utterance.offset, chosen->utterance.duration,
                                      hr_flag(call, &downmix)};
    hr_read_buffer buffer = {0};
    hr_file file;
    HR_TRY(open_sound(call, chosen, &file));
    file.buffer = &buffer;
    hr_error *error = hr_check_unchanged(call, index, &file);
    if (!error)
        error = hr_give_audio(call, &file, request, rate);
    hr_file_close(&file);
    free(buffer.memory);
    return error;
}

static hr_error *prepare(const hr_call *call, void *job) {
    size_t index;
    HR_TRY(hr_choose_sample(call, &index));
    const entry *chosen = &((const reader *)call->state)->entries[index];
    const char *text = chosen->utterance.text;
    float rate = (float)hr_number(call, &sample_rate);
    int output = 1;
    HR_TRY(read_sound(call, index, chosen, &rate));
    if (hr_flag(call, &read_sample_rate))
        HR_TRY(hr_write_scalar(call, output++, HR_FLOAT32, rate));
    if (hr_flag(call, &read_text))
        HR_TRY(hr_write_numbers(call, output++, HR_UINT8, text, HR_UINT8, text ? strlen(text) : 0));
    return hr_flag(call, &read_idxs)
               ? hr_write_numbers(call, output, HR_INT64, &chosen->index, HR_INT64, 1)
               : NULL;
}

const hr_operator hr_op_readers_nemo_asr = {
    .name = "readers.nemo_asr",
    .help = "Reads the lines of NeMo's manifests without end, and gives each one's decoded sound. "
            "A line is a JSON object with `audio_filepath`, and perhaps `text`, `offset` and "
            "`duration`.",
    .devices = HR_ON_CPU,
    .outputs = 1,
    .parameters =
        HR_PARAMETERS(&manifest_filepaths, &read_sample_rate, &read_text, &read_idxs, &downmix,
                      &hr_audio_dtype, &sample_rate, &hr_resampling_quality, &min_duration,
                      &max_duration, &bucket_size, HR_HINT("normalize_text"), HR_READER_PARAMETERS),
    .count_outputs = count_outputs,
    .check = hr_check_audio_dtype,
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    HR_READER,
};
