/* What the files of a stream share. */
#pragma once

#include "storage/queue.h"
#include "streaming/stream.h"

/* Parts that lie end to end, of whose samples `count` from `first` on fill some positions. Any
 * positions beyond those are padding, and repeat the last. */
typedef struct hr_window {
    struct hr_window *next;
    int64_t begin, end; /* positions */
    int64_t first, count;
    size_t bytes;
    int part_count;
    hr_part *parts[];
} hr_window;

/* One thread's way through the stream, from position `start` on. A jump begins another. */
typedef struct hr_stream_pass {
    hr_io_task task;
    hr_sample_stream *stream;
    int references;
    atomic_bool is_cancelled;
    int64_t start;
    int64_t demand;   /* the latest position that has been asked for */
    int64_t foreseen; /* someone waits to hear that there are this many samples */
    hr_window *first, *last;
    hr_error *error; /* that ended it */
} hr_stream_pass;

typedef struct hr_archive_tally {
    int64_t samples; /* at least */
    bool is_exact;
    bool is_own; /* a pass will come to it before it needs the count */
} hr_archive_tally;

typedef struct hr_stream_notes {
    char **texts; /* for a skipped archive: its name, and then the reason */
    size_t count, capacity;
} hr_stream_notes;

struct hr_sample_stream {
    hr_part_source *source;
    hr_stream_options options;
    hr_pool *pool;
    atomic_int references;
    atomic_bool is_closed;

    /* The lock guards the rest, and the passes. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    hr_stream_pass *pass; /* or NULL */
    hr_stream_notes warnings, skips;

    hr_archive_tally *tallies;
    int64_t samples; /* their sum */
    size_t inexact;
    /* The counter reads archives only to count them, until the sum is what is wanted. */
    hr_io_task counter;
    bool is_counting;
    int64_t wanted;
    size_t next_to_count;
    hr_error *counting_error;
};

/* stream.c. For the first three, the lock is held. */

/* Replaces the stream's pass. */
hr_error *hr_start_pass(hr_sample_stream *stream, int64_t start, int64_t demand);
/* Takes over the window, and frees those that no batch can still need. */
void hr_add_window(hr_stream_pass *pass, hr_window *window);
/* Waits until more should be read. */
hr_error *hr_await_room(hr_stream_pass *pass);
void hr_stream_release(hr_sample_stream *stream);

/* order.c: adds windows until that fails. */
HR_NEVER_NULL hr_error *hr_make_windows(hr_stream_pass *pass);

/* counting.c */

/* Reads an archive's next part, and adds what that shows to its tally. The lock is not held. */
hr_error *hr_read_part(hr_sample_stream *stream, size_t archive, size_t bytes, void **cursor,
                       hr_part **part);
/* Waits until `enough` samples are known to exist, or all are counted. The lock is held. */
hr_error *hr_await_count(hr_sample_stream *stream, int64_t enough);
/* Fails unless the samples, which have all been counted, can fill the shards. The lock is held. */
hr_error *hr_check_total(const hr_sample_stream *stream);

/* notes.c */
void hr_free_notes(hr_stream_notes *notes);
