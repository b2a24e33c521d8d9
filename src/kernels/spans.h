/* Kernels that work along rows.
 *
 * A row is cut into spans. On the GPU a span belongs to a warp, or to one thread if rows are short,
 * and on the CPU its loops are plain ones that the compiler can vectorise. There are no barriers,
 * so one place of a span must not read what another has written.
 *
 * A kernel may work through a span in strips: runs of places whose values fit in a local array of
 * HR_STRIP_ITEMS, which carries them from one HR_STRIP_FOR loop to the next. On the GPU that array
 * is a few registers of each thread. HR_WHOLE_STRIP_FOR saves the GPU its bounds checks by running
 * past a strip's end, so it must not store to a tensor, and it may read the slack that follows
 * every pooled block. */
#pragma once

#include "kernels/kernel.h"

enum {
    HR_SPAN_LENGTH = 2048,
    HR_SPAN_THREADS = 256,
    HR_SHORT_ROWS_PER_BLOCK = 1024,
};

typedef struct hr_rows {
    uint32_t count, length;
} hr_rows;

/* Places [begin, end) of a row. A place is a kernel's unit of work, such as an element or a
 * pixel. */
typedef struct hr_row_span {
    uint32_t row;
    int begin, end;
    int thread, threads; /* this thread's index among those that share the span, and their count */
    /* How many places of a strip each GPU thread takes; a kernel with costly places may lower
     * it. */
    int items;
} hr_row_span;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#ifdef __CUDACC__

typedef int hr_place;
enum { HR_STRIP_ITEMS = 8 };

#define HR_SPAN_FOR(place, span, from, to)                                                         \
    for (hr_place place = (from) + (span).thread; place < (to); place += (span).threads)

/* It ends in `else`, so that a caller's own `else` is not taken for part of it. */
#define HR_STRIP_FOR(item, place, span, from, to)                                                  \
    _Pragma("unroll") for (hr_place item = 0, place = (span).thread; item < (span).items;          \
                           item++, place += HR_WARP_SIZE) if (place < (from) || place >= (to)) {   \
    }                                                                                              \
    else
#define HR_WHOLE_STRIP_FOR(item, place, span, length)                                              \
    _Pragma("unroll") for (hr_place item = 0, place = (span).thread; item < (span).items;          \
                           item++, place += HR_WARP_SIZE)
/* A thread that has a short row to itself takes one place at a time. */
#define HR_STRIP_LENGTH(span) ((span).threads == 1 ? 1 : (span).items * HR_WARP_SIZE)

#define HR_THREAD_INDEX threadIdx.x
#define HR_THREAD_COUNT HR_SPAN_THREADS
#define HR_THREADS_PER_SPAN(rows) ((rows).length < HR_WARP_SIZE ? 1 : HR_WARP_SIZE)

#else

typedef ptrdiff_t hr_place;
enum { HR_STRIP_ITEMS = 256 };

#define HR_SPAN_FOR(place, span, from, to)                                                         \
    for (hr_place place = (from), place##_end = (to); place < place##_end; place++)

#define HR_STRIP_FOR(item, place, span, from, to)                                                  \
    for (hr_place item = (from), place = item, place##_end = (to); place < place##_end;            \
         item++, place++)

#define HR_WHOLE_STRIP_FOR(item, place, span, length) HR_STRIP_FOR (item, place, span, 0, length)
#define HR_STRIP_LENGTH(span) HR_STRIP_ITEMS
#define HR_THREAD_INDEX 0
#define HR_THREAD_COUNT 1
#define HR_THREADS_PER_SPAN(rows) 1

#endif

/* Loops over places [from, to) a strip at a time. Each strip starts at `first` and has `length`
 * places. */
#define HR_EACH_STRIP(first, length, span, from, to)                                               \
    for (int first = (from), length; (length = hr_min((to)-first, HR_STRIP_LENGTH(span))) > 0;     \
         first += length)
/* NOLINTEND(bugprone-macro-parentheses) */

HR_INLINE hr_rows hr_rows_of(uint32_t count, uint32_t length) {
    hr_rows rows = {count, length};
    return rows;
}

HR_INLINE uint32_t hr_spans_per_block(hr_rows rows) {
    return rows.length < HR_WARP_SIZE ? HR_SHORT_ROWS_PER_BLOCK : HR_SPAN_THREADS / HR_WARP_SIZE;
}

HR_INLINE uint32_t hr_count_spans(hr_rows rows) {
    return rows.count * hr_divide_up(rows.length, HR_SPAN_LENGTH);
}

HR_INLINE hr_row_span hr_span_at(hr_rows rows, uint32_t index) {
    uint32_t per_row = hr_divide_up(rows.length, HR_SPAN_LENGTH),
             threads = HR_THREADS_PER_SPAN(rows);
    uint32_t row = per_row > 1 ? index / per_row : index;
    int begin = (int)(index - row * per_row) * HR_SPAN_LENGTH;
    hr_row_span span = {row,
                        begin,
                        begin + hr_min((int)rows.length - begin, HR_SPAN_LENGTH),
                        (int)(HR_THREAD_INDEX & (threads - 1)),
                        (int)threads,
                        HR_STRIP_ITEMS};
    return span;
}

/* Defines the pass `name`, which calls `work(job, span)` for each span of `rows_of(job)`. */
#define HR_SPAN_PASS(name, job_type, rows_of, work)                                                \
    HR_SPAN_PASS_WITH(name, job_type, 64, rows_of, work)
#define HR_SPAN_PASS_WITH(name, job_type, registers, rows_of, work)                                \
    HR_INLINE uint32_t name##_count(const job_type *job) {                                         \
        return hr_divide_up(hr_count_spans(rows_of(job)), hr_spans_per_block(rows_of(job)));       \
    }                                                                                              \
    HR_INLINE void name##_body(const job_type *__restrict__ job, uint32_t block,                   \
                               hr_unshared *shared) {                                              \
        hr_rows rows = rows_of(job);                                                               \
        uint32_t first = block * hr_spans_per_block(rows), threads = HR_THREADS_PER_SPAN(rows);    \
        int here = hr_min((int)(hr_count_spans(rows) - first), (int)hr_spans_per_block(rows));     \
        for (uint32_t i = HR_THREAD_INDEX / threads; i < (uint32_t)here;                           \
             i += HR_THREAD_COUNT / threads)                                                       \
            work(job, hr_span_at(rows, first + i));                                                \
    }                                                                                              \
    HR_WIDE_PASS(name, job_type, hr_unshared, HR_SPAN_THREADS, registers, name##_count, name##_body)

/* A `rows_of` function that treats a job's `count` places as one row. */
#define HR_ONE_ROW(job) hr_rows_of(1, (job)->count)
