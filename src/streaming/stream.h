/* Reading archives as streams: each from start to end, with no scan beforehand.
 *
 * The archives are dealt to the shards. A shard reads a group of its archives side by side, a part
 * of each at a time. Those parts make a window, within which the samples are shuffled. A shard that
 * has more than its share leaves its last samples to those that have less, so an epoch has the same
 * length as with random access, and every sample comes once.
 *
 * Which sample comes at a position follows from the seed and the data alone. How many samples each
 * archive has is learnt on the way, and decides only how much must be read to find that sample. */
#pragma once

#include "dataset/sampler.h"
#include "op/skips.h"
#include "tensor/pool.h"

/* Some consecutive samples of one archive, in memory. It is the first member of a larger struct. */
typedef struct hr_part {
    atomic_int references;
    void (*destroy)(struct hr_part *part);
    int64_t first_sample, samples; /* in its archive */
    size_t bytes;
    bool is_last;
} hr_part;

void hr_part_release(hr_part *part);

typedef struct hr_sample_stream hr_sample_stream;
typedef struct hr_part_source hr_part_source;

typedef struct hr_part_request {
    hr_sample_stream *stream; /* for hr_stream_note */
    hr_pool *pool;
    size_t archive, bytes; /* about how many to read */
    void **cursor;         /* the source's place in the archive; NULL before the first part */
} hr_part_request;

/* Where a stream's parts come from. It is the first member of a larger struct, which owns all that
 * it uses, since a read may outlast its pipeline. Many threads call it at once. */
struct hr_part_source {
    size_t archive_count;
    int group_size; /* how many archives are read side by side, up to HR_LARGEST_GROUP */
    /* Gives the next part, which may be empty, with one reference. */
    hr_error *(*read)(hr_part_source *source, hr_part_request request, hr_part **part);
    void (*close)(void *cursor);
    const char *(*name)(const hr_part_source *source, size_t archive);
    void (*destroy)(hr_part_source *source);
};

enum { HR_LARGEST_GROUP = 128 };

typedef struct hr_stream_options {
    hr_sampler sampler; /* without its number of samples */
    size_t window_bytes;
    int64_t span; /* the batches in flight have at most this many samples together */
} hr_stream_options;

/* Takes over `source`, even if it fails. Nothing is read yet. */
hr_error *hr_stream_create(hr_part_source *source, hr_stream_options options,
                           hr_sample_stream **stream);
/* Does not wait for reads that are under way. */
void hr_stream_close(hr_sample_stream *stream);

/* Gives a reference to the part with the sample at `position`, and its index there. A `replacement`
 * that is not 0 chooses another sample of the same window. */
hr_error *hr_stream_take(hr_sample_stream *stream, int64_t position, uint64_t replacement,
                         hr_part **part, int64_t *index);

/* Counting. In these, -1 stands for an archive whose samples have not been counted. */

size_t hr_stream_archive_count(const hr_sample_stream *stream);
void hr_stream_get_counts(hr_sample_stream *stream, int64_t *counts);
/* Each count is checked when its archive is read. */
hr_error *hr_stream_give_counts(hr_sample_stream *stream, const int64_t *counts);
/* How many samples there are at least, and whether those are all. */
int64_t hr_stream_samples(hr_sample_stream *stream, bool *is_exact);
/* Reads until `enough` samples are known to exist, or all are counted, or about `milliseconds` have
 * passed. */
hr_error *hr_stream_count(hr_sample_stream *stream, int64_t enough, int milliseconds);

/* What has come to light on the way. The strings last as long as the stream. */

/* Copies the texts, unless the same have been noted. Without a `source`, `text` is a warning. With
 * one, it says why the rest of that archive is skipped. */
hr_error *hr_stream_note(hr_sample_stream *stream, const char *source, const char *text);
/* Gives warning or skipped archive number `*index`. If there are too few, it returns NULL and takes
 * their number off `*index`. */
const char *hr_stream_warning(hr_sample_stream *stream, int *index);
const char *hr_stream_skipped(hr_sample_stream *stream, int *index, const char **source);
