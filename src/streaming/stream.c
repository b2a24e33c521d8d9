/* A stream's windows: who waits for them, and how long they are kept. */
#include "streaming/state.h"

#include "storage/waiting.h"

#include <stdlib.h>

/* Windows that are far smaller than they may be are read this many ahead. */
enum { SMALL_WINDOWS_AHEAD = 4 };

void hr_part_release(hr_part *part) {
    if (part && atomic_fetch_sub(&part->references, 1) == 1)
        part->destroy(part);
}

hr_error *hr_stream_create(hr_part_source *source, hr_stream_options options,
                           hr_sample_stream **result) {
    hr_sample_stream *stream = *result = malloc(sizeof *stream);
    if (!stream) {
        source->destroy(source);
        return hr_out_of_memory();
    }
    *stream =
        (hr_sample_stream){source,
                           options,
                           .references = 1,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER,
                           .tallies = calloc(source->archive_count + 1, sizeof(hr_archive_tally)),
                           .inexact = source->archive_count};
    return stream->tallies ? hr_pool_create(NULL, &stream->pool) : hr_out_of_memory();
}

void hr_stream_release(hr_sample_stream *stream) {
    if (atomic_fetch_sub(&stream->references, 1) > 1)
        return;
    stream->source->destroy(stream->source);
    hr_pool_close(stream->pool);
    hr_free_notes(&stream->warnings);
    hr_free_notes(&stream->skips);
    hr_error_free(stream->counting_error);
    free(stream->tallies);
    free(stream);
}

static void drop_first_window(hr_stream_pass *pass) {
    hr_window *window = pass->first;
    pass->first = window->next;
    for (int i = 0; i < window->part_count; i++)
        hr_part_release(window->parts[i]);
    free(window);
}

/* Here and below, the lock is held. */
static void release_pass(hr_stream_pass *pass) {
    if (--pass->references)
        return;
    while (pass->first)
        drop_first_window(pass);
    hr_error_free(pass->error);
    free(pass);
}

static void cancel_pass(hr_sample_stream *stream) {
    if (stream->pass) {
        stream->pass->is_cancelled = true;
        release_pass(stream->pass);
    }
    stream->pass = NULL;
    pthread_cond_broadcast(&stream->changed);
}

static void run_pass(hr_io_task *task) {
    hr_stream_pass *pass = (hr_stream_pass *)task;
    hr_sample_stream *stream = pass->stream;
    hr_swap_io_scope(&(hr_io_scope){&pass->is_cancelled});
    hr_error *error = hr_make_windows(pass);
    hr_swap_io_scope(NULL);
    pthread_mutex_lock(&stream->lock);
    /* No sample is to blame for it, so none may be skipped for it. */
    pass->error = hr_error_is_skippable(error) ? hr_error_as(HR_ERROR_ARGUMENT, error) : error;
    release_pass(pass);
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    hr_stream_release(stream);
}

hr_error *hr_start_pass(hr_sample_stream *stream, int64_t start, int64_t demand) {
    cancel_pass(stream);
    hr_stream_pass *pass = malloc(sizeof *pass);
    if (!pass)
        return hr_out_of_memory();
    *pass = (hr_stream_pass){{run_pass}, stream, .references = 2, .start = start, .demand = demand};
    hr_error *error = hr_io_submit(&pass->task, HR_IO_UNLIMITED);
    if (error) {
        free(pass);
        return error;
    }
    atomic_fetch_add(&stream->references, 1); /* in time, since the pass ends under the lock */
    stream->pass = pass;
    return NULL;
}

void hr_stream_close(hr_sample_stream *stream) {
    if (!stream)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->is_closed = true;
    cancel_pass(stream);
    pthread_mutex_unlock(&stream->lock);
    hr_stream_release(stream);
}

/* The last window stays, since padding may still be added to it. */
static void drop_old_windows(hr_stream_pass *pass) {
    while (pass->first && pass->first->next &&
           pass->first->end <= pass->demand - pass->stream->options.span)
        drop_first_window(pass);
}

void hr_add_window(hr_stream_pass *pass, hr_window *window) {
    *(pass->last ? &pass->last->next : &pass->first) = window;
    pass->last = window;
    drop_old_windows(pass);
    pthread_cond_broadcast(&pass->stream->changed);
}

static bool is_far_ahead(const hr_stream_pass *pass) {
    const hr_stream_options *options = &pass->stream->options;
    size_t bytes = 0;
    int windows = 0;
    if (!pass->last || pass->last->end < pass->foreseen)
        return false;
    for (const hr_window *window = pass->first; window; window = window->next) {
        bytes += window->begin > pass->demand ? window->bytes : 0;
        windows += window->begin > pass->demand;
    }
    return bytes >= options->window_bytes / 2 ||
           (windows >= SMALL_WINDOWS_AHEAD && pass->last->end > pass->demand + options->span);
}

hr_error *hr_await_room(hr_stream_pass *pass) {
    while (!pass->is_cancelled && is_far_ahead(pass))
        pthread_cond_wait(&pass->stream->changed, &pass->stream->lock);
    return hr_check_cancelled();
}

static void raise_demand(hr_stream_pass *pass, int64_t position) {
    bool enters_window = !pass->last || position >= pass->last->end;
    for (const hr_window *window = pass->first; window; window = window->next)
        enters_window |= window->begin > pass->demand && window->begin <= position;
    pass->demand = position;
    drop_old_windows(pass);
    if (enters_window && !is_far_ahead(pass))
        pthread_cond_broadcast(&pass->stream->changed);
}

/* The batches in flight lie within one span of each other, so anything else is a jump. After a
 * fault of the storage, the next batch to come this far tries again. */
static bool needs_new_pass(const hr_sample_stream *stream, int64_t position, bool is_first_try) {
    const hr_stream_pass *pass = stream->pass;
    int64_t span = stream->options.span;
    if (!pass || position < pass->start || position < pass->demand - span ||
        position > pass->demand + 2 * span)
        return true;
    return is_first_try && pass->error && hr_error_kind_of(pass->error) != HR_ERROR_ARGUMENT &&
           (!pass->last || position >= pass->last->end);
}

static hr_error *find_window(hr_sample_stream *stream, int64_t position, const hr_window **found) {
    const hr_io_scope *scope = hr_current_io_scope();
    for (bool is_first_try = !scope || scope->must_not_block;; is_first_try = false) {
        HR_TRY(hr_check_cancelled());
        int64_t earliest = position - stream->options.span;
        if (needs_new_pass(stream, position, is_first_try))
            HR_TRY(hr_start_pass(stream, earliest > 0 ? earliest : 0, position));
        hr_stream_pass *pass = stream->pass;
        if (position > pass->demand)
            raise_demand(pass, position);
        for (*found = pass->first; *found; *found = (*found)->next)
            if (position >= (*found)->begin && position < (*found)->end)
                return NULL;
        if (pass->error)
            return hr_error_copy(pass->error);
        HR_TRY(hr_await(&stream->changed, &stream->lock));
    }
}

static int64_t choose_in_window(const hr_sampler *sampler, const hr_window *window,
                                int64_t position, uint64_t replacement) {
    if (replacement)
        return (int64_t)(replacement % (uint64_t)window->count);
    int64_t offset = position - window->begin;
    offset = offset < window->count ? offset : window->count - 1;
    uint64_t turn =
        (uint64_t)window->begin * (uint64_t)sampler->shard_count + (uint64_t)sampler->shard;
    return sampler->shuffles ? hr_permute(offset, window->count, (hr_random){~sampler->seed, turn})
                             : offset;
}

hr_error *hr_stream_take(hr_sample_stream *stream, int64_t position, uint64_t replacement,
                         hr_part **part, int64_t *index) {
    const hr_window *window = NULL;
    pthread_mutex_lock(&stream->lock);
    hr_error *error = find_window(stream, position, &window);
    if (!error) {
        *index = window->first +
                 choose_in_window(&stream->options.sampler, window, position, replacement);
        hr_part *const *parts = window->parts;
        for (; *index >= (*parts)->samples; parts++)
            *index -= (*parts)->samples;
        *part = *parts;
        atomic_fetch_add(&(*part)->references, 1);
    }
    pthread_mutex_unlock(&stream->lock);
    return error;
}
