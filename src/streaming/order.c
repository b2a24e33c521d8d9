/* The order of a stream, and the reading that follows it. The order is part of what a release
 * promises, since a checkpoint holds only a position.
 *
 * A shard's sequence is the samples of its own archives, window after window. An epoch takes as
 * many of those as the shard is due, and then makes up any lack from the other shards' surplus. The
 * lock is held here, except while parts are read. */
#include "streaming/state.h"

#include "storage/waiting.h"

#include <stdlib.h>

/* Ranks may have different seeds, and must still agree on every shard's sequence. */
static const uint64_t shared_key = 0x53545245414D0000;

typedef struct epoch {
    hr_stream_pass *pass;
    hr_sample_stream *stream;
    hr_epoch_place place; /* its `size` and `end` are unknown until all samples are counted */
} epoch;

/* The samples [first, end) of a shard's sequence, which come from `position` on. */
typedef struct stretch {
    int owner;
    int64_t first, end, position;
    int64_t offset; /* in the sequence: how far it has been read */
} stretch;

/* Archives that are read side by side. */
typedef struct group {
    hr_sample_stream *stream;
    int count;
    size_t part_bytes;
    struct {
        size_t archive;
        void *cursor;
        hr_part *part; /* read, and in no window yet */
        bool has_ended;
    } members[HR_LARGEST_GROUP];
} group;

static size_t count_archives(const epoch *e, int owner) {
    size_t shards = (size_t)e->stream->options.sampler.shard_count;
    return (e->stream->source->archive_count + shards - 1 - (size_t)owner) / shards;
}

/* The archive that is number `index` in a shard's sequence. */
static size_t find_archive(const epoch *e, int owner, size_t index) {
    const hr_sampler *sampler = &e->stream->options.sampler;
    uint64_t shards = (uint64_t)sampler->shard_count, number = (uint64_t)e->place.epoch;
    if (!sampler->shuffles)
        return index * shards + (size_t)owner;
    uint64_t key = shared_key ^ sampler->shared_seed;
    hr_random order = {shards == 1 ? sampler->seed : key, number * shards + (uint64_t)owner};
    int64_t turn = hr_permute((int64_t)index, (int64_t)count_archives(e, owner), order);
    hr_random dealing = {~key, sampler->reshards ? number : 0};
    return (size_t)hr_permute(turn * (int64_t)shards + owner,
                              (int64_t)e->stream->source->archive_count, dealing);
}

/* The samples of a shard's archives [begin, end), or -1 unless all have been counted. */
static int64_t count_samples(const epoch *e, int owner, size_t begin, size_t end) {
    int64_t sum = 0;
    for (size_t i = begin; i < end; i++) {
        const hr_archive_tally *tally = &e->stream->tallies[find_archive(e, owner, i)];
        if (!tally->is_exact)
            return -1;
        sum += tally->samples;
    }
    return sum;
}

static hr_sampler complete_sampler(const hr_sample_stream *stream) {
    hr_sampler sampler = stream->options.sampler;
    sampler.samples = stream->samples;
    return sampler;
}

/* In the first epoch, a shard's share is unknown. It is at least `end` once the whole data set is
 * known to have that many samples for each shard. */
static hr_error *check_share(epoch *e, stretch *s, int64_t end) {
    hr_sample_stream *stream = e->stream;
    int shards = stream->options.sampler.shard_count;
    if (shards == 1 || s->end != INT64_MAX)
        return NULL;
    HR_TRY(hr_await_count(stream, end * shards));
    hr_sampler sampler = complete_sampler(stream);
    s->end = stream->inexact ? s->end : hr_shard_size(&sampler, s->owner);
    return NULL;
}

/* Makes a window of the parts that members [begin, end) hold. */
static hr_error *publish(epoch *e, stretch *s, group *g, int begin, int end) {
    int64_t offset = s->offset;
    for (int i = begin; i < end; i++)
        s->offset += g->members[i].part ? g->members[i].part->samples : 0;
    HR_TRY(check_share(e, s, s->offset));
    int64_t first = offset > s->first ? offset : s->first;
    int64_t count = (s->offset < s->end ? s->offset : s->end) - first;
    hr_window *window =
        count > 0 ? malloc(sizeof *window + (size_t)(end - begin) * sizeof(hr_part *)) : NULL;
    if (count > 0 && !window)
        return hr_out_of_memory();
    int64_t position = s->position + first - s->first;
    if (window)
        *window = (hr_window){NULL, position, position + count, first - offset, count};
    for (int i = begin; i < end; i++) {
        hr_part *part = g->members[i].part;
        g->members[i].part = NULL;
        if (window && part) {
            window->parts[window->part_count++] = part;
            window->bytes += part->bytes;
        } else {
            hr_part_release(part);
        }
    }
    if (window)
        hr_add_window(e->pass, window);
    return NULL;
}

static hr_error *read_member(void *context, int index, int worker) {
    group *g = context;
    if (g->members[index].has_ended || g->members[index].part)
        return NULL;
    HR_TRY(hr_read_part(g->stream, g->members[index].archive, g->part_bytes,
                        &g->members[index].cursor, &g->members[index].part));
    g->members[index].has_ended = g->members[index].part->is_last;
    return NULL;
}

/* Gives a part to each member that has none and has not ended or, unless it is -1, to `only`. */
static hr_error *read_members(epoch *e, group *g, int only) {
    HR_TRY(hr_await_room(e->pass));
    pthread_mutex_unlock(&e->stream->lock);
    hr_error *error = only < 0 ? hr_io_for_each(HR_IO_UNLIMITED, g->count, read_member, g)
                               : read_member(g, only, HR_CALLING_THREAD);
    pthread_mutex_lock(&e->stream->lock);
    return error;
}

static bool has_ended(const group *g) {
    for (int i = 0; i < g->count; i++)
        if (!g->members[i].has_ended)
            return false;
    return true;
}

static hr_error *read_side_by_side(epoch *e, stretch *s, group *g) {
    while (!has_ended(g) && s->offset < s->end) {
        HR_TRY(read_members(e, g, -1));
        HR_TRY(publish(e, s, g, 0, g->count));
    }
    return NULL;
}

/* Only the first parts are read together, so that small archives do not each cost a round trip. */
static hr_error *read_in_turn(epoch *e, stretch *s, group *g) {
    HR_TRY(read_members(e, g, -1));
    g->part_bytes = e->stream->options.window_bytes / 2;
    for (int i = 0; i < g->count && s->offset < s->end; i++) {
        HR_TRY(publish(e, s, g, i, i + 1));
        while (!g->members[i].has_ended && s->offset < s->end) {
            HR_TRY(read_members(e, g, i));
            HR_TRY(publish(e, s, g, i, i + 1));
        }
    }
    return NULL;
}

static hr_error *read_group(epoch *e, stretch *s, size_t begin, size_t end) {
    hr_sample_stream *stream = e->stream;
    group g = {stream, (int)(end - begin)};
    g.part_bytes = stream->options.window_bytes / (size_t)hr_max(g.count, 1);
    for (int i = 0; i < g.count; i++)
        g.members[i].archive = find_archive(e, s->owner, begin + (size_t)i);
    hr_error *error =
        (stream->options.sampler.shuffles ? read_side_by_side : read_in_turn)(e, s, &g);
    for (int i = 0; i < g.count; i++) {
        hr_part_release(g.members[i].part);
        stream->source->close(g.members[i].cursor);
    }
    return error;
}

/* Passes over the groups that are known to end before the first sample that is wanted. */
static hr_error *read_stretch(epoch *e, stretch *s) {
    size_t archives = count_archives(e, s->owner), size = (size_t)e->stream->source->group_size;
    size_t groups = (archives + size - 1) / size;
    int64_t behind = e->place.begin + e->place.offset - s->position;
    int64_t wanted = s->first + (behind > 0 ? behind : 0);
    for (size_t i = 0; i < groups && s->offset < s->end && wanted < s->end; i++) {
        size_t begin = i * archives / groups, end = (i + 1) * archives / groups;
        int64_t samples = count_samples(e, s->owner, begin, end);
        if (samples >= 0 && s->offset + samples <= wanted)
            s->offset += samples;
        else
            HR_TRY(read_group(e, s, begin, end));
    }
    return NULL;
}

/* How many more samples a shard's archives have than its share. */
static int64_t measure_surplus(const epoch *e, const hr_sampler *sampler, int shard) {
    return count_samples(e, shard, 0, count_archives(e, shard)) - hr_shard_size(sampler, shard);
}

/* The shards' surpluses lie end to end, and those that lack samples take from them in turn. */
static hr_error *make_up_lack(epoch *e) {
    hr_sampler sampler = complete_sampler(e->stream);
    int64_t lack = -measure_surplus(e, &sampler, e->place.shard), taken_by_others = 0;
    for (int shard = 0; lack > 0 && shard < e->place.shard; shard++) {
        int64_t surplus = measure_surplus(e, &sampler, shard);
        taken_by_others += surplus < 0 ? -surplus : 0;
    }
    for (int owner = 0; lack > 0; owner++) {
        int64_t surplus = measure_surplus(e, &sampler, owner), left = surplus - taken_by_others;
        int64_t first = hr_shard_size(&sampler, owner) + taken_by_others;
        int64_t count = left < lack ? left : lack;
        taken_by_others = surplus <= 0 ? taken_by_others : left < 0 ? -left : 0;
        if (count <= 0)
            continue;
        HR_TRY(read_stretch(
            e, &(stretch){owner, first, first + count, e->place.begin + e->place.size - lack}));
        lack -= count;
    }
    return NULL;
}

/* Until all samples are counted, the position is taken to be in the first epoch. If it is not,
 * reading that epoch counts them. */
static hr_error *find_place(epoch *e, int64_t position) {
    hr_sample_stream *stream = e->stream;
    const hr_sampler *given = &stream->options.sampler;
    e->place = (hr_epoch_place){.offset = position, .shard = given->shard};
    for (size_t i = 0; stream->inexact && i < count_archives(e, given->shard); i++)
        stream->tallies[find_archive(e, given->shard, i)].is_own = true;
    bool is_huge = position >= INT64_MAX / given->shard_count;
    if (given->shard_count > 1 && position)
        HR_TRY(hr_await_count(stream, is_huge ? INT64_MAX : (position + 1) * given->shard_count));
    if (stream->inexact)
        return NULL;
    HR_TRY(hr_check_total(stream));
    hr_sampler sampler = complete_sampler(stream);
    e->place = hr_sampler_place(&sampler, position);
    return NULL;
}

/* Reads from `position` to the end of its epoch, and moves it there. */
static hr_error *read_epoch(hr_stream_pass *pass, int64_t *position) {
    epoch e = {pass, pass->stream};
    HR_TRY(find_place(&e, *position));
    HR_TRY(read_stretch(&e, &(stretch){e.place.shard, 0, INT64_MAX, e.place.begin}));
    HR_TRY(hr_await_count(e.stream, INT64_MAX));
    HR_TRY(hr_check_total(e.stream));
    hr_sampler sampler = complete_sampler(e.stream);
    hr_epoch_place whole = hr_sampler_place(&sampler, e.place.begin);
    e.place.size = whole.size;
    HR_TRY(make_up_lack(&e));
    /* Only a position in the padding can have passed over the last window. It is tried again. */
    if (!pass->last || pass->last->end != whole.begin + whole.size)
        return NULL;
    pass->last->end = whole.end;
    pthread_cond_broadcast(&e.stream->changed);
    *position = *position > whole.end ? *position : whole.end;
    return NULL;
}

hr_error *hr_make_windows(hr_stream_pass *pass) {
    hr_error *error = NULL;
    pthread_mutex_lock(&pass->stream->lock);
    for (int64_t position = pass->start; !error && !(error = hr_check_cancelled());)
        error = read_epoch(pass, &position);
    pthread_mutex_unlock(&pass->stream->lock);
    return error;
}
