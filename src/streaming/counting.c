/* Learning how many samples each archive of a stream has. */
#include "streaming/state.h"

#include "base/clock.h"
#include "storage/waiting.h"

#include <inttypes.h>

enum { COUNTED_AT_ONCE = 32, COUNTED_PART_BYTES = 4 << 20 };
/* A part's memory is freed once this many later parts have done without it. */
enum { IDLE_PARTS = 64 };
#define MOST_SAMPLES ((int64_t)1 << 40)

size_t hr_stream_archive_count(const hr_sample_stream *stream) {
    return stream->source->archive_count;
}

/* Says that an archive has at least, or exactly, so many samples. The lock is held. */
static hr_error *add_to_tally(hr_sample_stream *stream, size_t archive, int64_t samples,
                              bool is_exact) {
    hr_archive_tally *tally = &stream->tallies[archive];
    if ((tally->is_exact && samples > tally->samples) || (is_exact && samples < tally->samples))
        return hr_fail(HR_ERROR_ARGUMENT,
                       "%s has %s%" PRId64 " samples, but %" PRId64
                       " were expected from `archive_samples`, its index, a checkpoint or an "
                       "earlier read",
                       stream->source->name(stream->source, archive), is_exact ? "" : "at least ",
                       samples, tally->samples);
    if (samples > tally->samples) {
        stream->samples += samples - tally->samples;
        tally->samples = samples;
    }
    stream->inexact -= is_exact && !tally->is_exact;
    tally->is_exact |= is_exact;
    return NULL;
}

hr_error *hr_read_part(hr_sample_stream *stream, size_t archive, size_t bytes, void **cursor,
                       hr_part **result) {
    hr_part *part = NULL;
    HR_TRY(hr_check_cancelled());
    hr_pool_tick_keeping(stream->pool, IDLE_PARTS);
    HR_TRY(stream->source->read(
        stream->source, (hr_part_request){stream, stream->pool, archive, bytes, cursor}, &part));
    pthread_mutex_lock(&stream->lock);
    size_t inexact = stream->inexact;
    hr_error *error =
        add_to_tally(stream, archive, part->first_sample + part->samples, part->is_last);
    if (inexact)
        pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    if (error)
        hr_part_release(part);
    else
        *result = part;
    return error;
}

/* Goes through the archives twice: those that no pass is going to read come first. */
static bool choose_archive(hr_sample_stream *stream, size_t *archive) {
    size_t count = stream->source->archive_count;
    bool is_found = false;
    pthread_mutex_lock(&stream->lock);
    while (!is_found && stream->samples < stream->wanted && stream->next_to_count < 2 * count) {
        const hr_archive_tally *tally = &stream->tallies[ *archive = stream->next_to_count % count];
        is_found = !tally->is_exact && tally->is_own == (stream->next_to_count >= count);
        stream->next_to_count++;
    }
    pthread_mutex_unlock(&stream->lock);
    return is_found;
}

static hr_error *count_archives(void *context, int lane, int worker) {
    hr_sample_stream *stream = context;
    hr_error *error = NULL;
    for (size_t archive; !error && choose_archive(stream, &archive);) {
        void *cursor = NULL;
        for (bool has_ended = false; !error && !has_ended;) {
            hr_part *part = NULL;
            error = hr_read_part(stream, archive, COUNTED_PART_BYTES, &cursor, &part);
            has_ended = !error && part->is_last;
            hr_part_release(part);
        }
        stream->source->close(cursor);
    }
    if (error) { /* so that the others stop too */
        pthread_mutex_lock(&stream->lock);
        stream->next_to_count = SIZE_MAX;
        pthread_mutex_unlock(&stream->lock);
    }
    return error;
}

static void run_counter(hr_io_task *task) {
    hr_sample_stream *stream =
        (hr_sample_stream *)((char *)task - offsetof(hr_sample_stream, counter));
    hr_swap_io_scope(&(hr_io_scope){&stream->is_closed});
    hr_error *error = hr_io_for_each(HR_IO_UNLIMITED, COUNTED_AT_ONCE, count_archives, stream);
    hr_swap_io_scope(NULL);
    pthread_mutex_lock(&stream->lock);
    stream->counting_error = error;
    stream->is_counting = false;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    hr_stream_release(stream);
}

/* Here and below, the lock is held. */
static bool knows_of(const hr_sample_stream *stream, int64_t enough) {
    return !stream->inexact || stream->samples >= enough;
}

/* Gives the counter's last error once, and after that starts it again. */
static hr_error *keep_counting(hr_sample_stream *stream, int64_t enough) {
    hr_error *error = stream->counting_error;
    stream->counting_error = NULL;
    stream->wanted = enough > stream->wanted ? enough : stream->wanted;
    if (error || stream->is_counting)
        return error;
    stream->counter.run = run_counter;
    stream->next_to_count = 0;
    HR_TRY(hr_io_submit(&stream->counter, HR_IO_UNLIMITED));
    atomic_fetch_add(&stream->references, 1); /* in time, since the counter ends under the lock */
    stream->is_counting = true;
    return NULL;
}

hr_error *hr_await_count(hr_sample_stream *stream, int64_t enough) {
    while (!knows_of(stream, enough)) {
        /* Counting goes on further than is needed, so that the next window need not wait. */
        HR_TRY(keep_counting(stream, enough < INT64_MAX / 2 ? 2 * enough : enough));
        HR_TRY(hr_await(&stream->changed, &stream->lock));
    }
    return NULL;
}

hr_error *hr_check_total(const hr_sample_stream *stream) {
    const hr_stream_notes *skips = &stream->skips;
    if (!stream->samples && skips->count)
        return hr_fail(HR_ERROR_DATA, "no sample could be read: %s",
                       skips->texts[0] + strlen(skips->texts[0]) + 1);
    if (!stream->samples)
        return hr_fail(HR_ERROR_DATA, "no samples were found%s%s",
                       stream->warnings.count ? "; " : "",
                       stream->warnings.count ? stream->warnings.texts[0] : "");
    if (stream->samples < stream->options.sampler.shard_count)
        return hr_fail(HR_ERROR_ARGUMENT, "%" PRId64 " sample(s) cannot fill %d shards",
                       stream->samples, stream->options.sampler.shard_count);
    return NULL;
}

/* With one shard, the pass that reads for the batches counts too, and nothing is read twice. */
static hr_error *count_further(hr_sample_stream *stream, int64_t enough) {
    int64_t span = stream->options.span;
    bool is_alone = stream->options.sampler.shard_count == 1;
    if (is_alone && !stream->pass && enough <= span)
        HR_TRY(hr_start_pass(stream, 0, 0));
    hr_stream_pass *pass = stream->pass;
    if (!is_alone || !pass || pass->error || enough > pass->demand + 2 * span)
        return keep_counting(stream, enough);
    if (enough > pass->foreseen) {
        pass->foreseen = enough;
        pthread_cond_broadcast(&stream->changed);
    }
    return NULL;
}

hr_error *hr_stream_count(hr_sample_stream *stream, int64_t enough, int milliseconds) {
    int64_t end = hr_now() + (int64_t)milliseconds * 1000000;
    hr_error *error = NULL;
    pthread_mutex_lock(&stream->lock);
    while (!knows_of(stream, enough) && !error && !(error = count_further(stream, enough)) &&
           hr_now() < end)
        error = hr_await(&stream->changed, &stream->lock);
    if (!error && !stream->inexact)
        error = hr_check_total(stream);
    pthread_mutex_unlock(&stream->lock);
    return error;
}

int64_t hr_stream_samples(hr_sample_stream *stream, bool *is_exact) {
    pthread_mutex_lock(&stream->lock);
    int64_t samples = stream->samples;
    *is_exact = !stream->inexact;
    pthread_mutex_unlock(&stream->lock);
    return samples;
}

void hr_stream_get_counts(hr_sample_stream *stream, int64_t *counts) {
    pthread_mutex_lock(&stream->lock);
    for (size_t i = 0; i < stream->source->archive_count; i++)
        counts[i] = stream->tallies[i].is_exact ? stream->tallies[i].samples : -1;
    pthread_mutex_unlock(&stream->lock);
}

hr_error *hr_stream_give_counts(hr_sample_stream *stream, const int64_t *counts) {
    hr_error *error = NULL;
    pthread_mutex_lock(&stream->lock);
    for (size_t i = 0; !error && i < stream->source->archive_count; i++) {
        if (counts[i] > MOST_SAMPLES)
            error = hr_fail(HR_ERROR_ARGUMENT, "an archive may have at most 2^40 samples");
        else if (counts[i] >= 0)
            error = add_to_tally(stream, i, counts[i], true);
    }
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return error;
}
