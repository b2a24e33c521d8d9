/* What a pipeline says of its readers, and of what they have passed over. */
#include "api/pipeline.h"
#include "api/sized.h"
#include "streaming/stream.h"

static const char *string_or_null(const hr_strings *strings, int index) {
    return (size_t)index < strings->count ? hr_strings_at(strings, (size_t)index) : NULL;
}

static const hr_step *find_step(const hr_pipeline *pipeline, int reader) {
    const hr_plan *plan = pipeline->plan;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->node->op->kind == HR_KIND_READER && reader-- == 0)
            return step;
    return NULL;
}

static const hr_reader *find_reader(const hr_pipeline *pipeline, int reader) {
    const hr_step *step = find_step(pipeline, reader);
    return step ? step->state : NULL;
}

/* In the child of a fork, a stream's lock may be held by a thread that no longer exists. */
static hr_sample_stream *find_stream(const hr_pipeline *pipeline, int index) {
    const hr_reader *reader = find_reader(pipeline, index);
    return reader && !hr_pipeline_is_inherited(pipeline) ? reader->stream : NULL;
}

const char *hr_pipeline_reader(const hr_pipeline *pipeline, int index, hr_reader_info *result) {
    const hr_step *step = find_step(pipeline, index);
    if (!step)
        return NULL;
    const hr_reader *reader = step->state;
    const hr_sampler *sampler = &reader->sampler;
    hr_sample_stream *stream = find_stream(pipeline, index);
    bool is_exact = !reader->stream;
    hr_reader_info info = {
        .samples = stream ? hr_stream_samples(stream, &is_exact) : sampler->samples,
        .shard_count = sampler->shard_count,
        .shard = sampler->shard,
        .pads_last_batch = sampler->pads_last_batch,
        .sticks_to_shard = sampler->sticks_to_shard,
        .fingerprint = reader->fingerprint,
        .left_out = reader->left_out.count,
        .streamed_archives = reader->stream ? (int64_t)hr_stream_archive_count(reader->stream) : 0};
    info.may_have_more = !is_exact;
    hr_write_sized(result, &info, sizeof info);
    return step->node->name ? step->node->name : "";
}

const char *hr_pipeline_reader_class(const hr_pipeline *pipeline, int reader, int index) {
    const hr_reader *found = find_reader(pipeline, reader);
    return found ? string_or_null(&found->classes, index) : NULL;
}

const char *hr_pipeline_reader_left_out(const hr_pipeline *pipeline, int reader, int index) {
    const hr_reader *found = find_reader(pipeline, reader);
    return found ? string_or_null(&found->left_out.names, index) : NULL;
}

static hr_error *in_reader(hr_error *error, const hr_pipeline *pipeline, int reader) {
    return error ? hr_error_in_node(error, find_step(pipeline, reader)->node) : NULL;
}

hr_error *hr_pipeline_count_samples(hr_pipeline *pipeline, int reader, int64_t enough,
                                    int milliseconds) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    hr_sample_stream *stream = find_stream(pipeline, reader);
    return stream ? in_reader(hr_stream_count(stream, enough, milliseconds), pipeline, reader)
                  : NULL;
}

static hr_error *check_counts(const hr_pipeline *pipeline, int reader, size_t count) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    const hr_sample_stream *stream = find_stream(pipeline, reader);
    if (stream && hr_stream_archive_count(stream) == count)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "reader %d does not stream %zu archive(s)", reader, count);
}

hr_error *hr_pipeline_archive_samples(hr_pipeline *pipeline, int reader, int64_t *samples,
                                      size_t count) {
    HR_TRY(check_counts(pipeline, reader, count));
    hr_stream_get_counts(find_stream(pipeline, reader), samples);
    return NULL;
}

hr_error *hr_pipeline_restore_archive_samples(hr_pipeline *pipeline, int reader,
                                              const int64_t *samples, size_t count) {
    HR_TRY(check_counts(pipeline, reader, count));
    return in_reader(hr_stream_give_counts(find_stream(pipeline, reader), samples), pipeline,
                     reader);
}

const char *hr_pipeline_warning(const hr_pipeline *pipeline, int index) {
    const char *text = string_or_null(&pipeline->plan->warnings, index);
    index -= (int)pipeline->plan->warnings.count;
    for (int reader = 0; !text && index >= 0 && find_step(pipeline, reader); reader++) {
        hr_sample_stream *stream = find_stream(pipeline, reader);
        text = stream ? hr_stream_warning(stream, &index) : NULL;
    }
    return text;
}

bool hr_pipeline_skipped(const hr_pipeline *pipeline, int index, hr_skipped_sample *result) {
    if (index < 0 || hr_pipeline_is_inherited(pipeline))
        return false;
    const hr_skips *skips = hr_executor_skips(pipeline->executor);
    hr_skipped_sample sample = {0, -1};
    if ((size_t)index < skips->count) {
        const hr_skip *skip = &skips->items[index];
        sample = (hr_skipped_sample){0, skip->index, skip->source, hr_error_message(skip->reason)};
    }
    index -= (int)skips->count;
    for (int reader = 0; !sample.reason && find_step(pipeline, reader); reader++) {
        hr_sample_stream *stream = find_stream(pipeline, reader);
        sample.reason = stream ? hr_stream_skipped(stream, &index, &sample.source) : NULL;
    }
    if (sample.reason)
        hr_write_sized(result, &sample, sizeof sample);
    return sample.reason;
}
