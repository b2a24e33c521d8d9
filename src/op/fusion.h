/* How an operator's jobs merge with its neighbours', so that they take one pass over memory. The
 * planner matches kinds, and the executor calls the functions; neither looks inside a job. */
#pragma once

#include "base/portable.h"

#include <headrace/headrace.h>

typedef enum hr_fusion_kind {
    HR_FUSION_NONE,
    /* Element-wise steps, which become one program. */
    HR_FUSION_MAP,
    HR_FUSION_TABLE, /* with constants, of which a program has one set */
    /* Steps on a signal's frames. A chain is a transform, and then either or both of the others. */
    HR_FUSION_TRANSFORM,   /* makes the spectrum of each frame */
    HR_FUSION_FILTER_BANK, /* sums the bins of a spectrum */
    HR_FUSION_COMPRESS,    /* changes each value on its own, as a logarithm does */
    /* A decoder, which can be told what part of its image will be read. */
    HR_FUSION_DECODE,
    /* Image steps. A chain is a resample or a view, then views, and perhaps a last store. */
    HR_FUSION_RESAMPLE, /* keeps the layout and does not pad */
    HR_FUSION_VIEW,     /* only a window inside the image, and flips */
    HR_FUSION_STORE,    /* a view that may also pad, normalise, and change type and layout */
} hr_fusion_kind;

enum { HR_MAX_PROGRAM_STEPS = 16, HR_MAX_STEP_OPERANDS = 3 };

/* The element-wise steps that one job is to do, in order, for one sample. */
typedef struct hr_program {
    int length, input_count;
    const void *jobs[HR_MAX_PROGRAM_STEPS];
    /* Each step's operands: the number of an input, or HR_JOB_INPUTS plus that of a step. */
    const uint8_t *sources[HR_MAX_PROGRAM_STEPS];
    const hr_tensor *const *inputs, *output;
} hr_program;

struct hr_call;

typedef struct hr_fusion {
    hr_fusion_kind kind;
    /* Optional: replaces `kind` where that depends on the arguments. */
    hr_fusion_kind (*choose_kind)(const struct hr_call *call);

    /* For element-wise steps: makes the last step's job run the whole program. */
    void (*link)(void *job, const hr_program *program);
    /* For a decoder: says that only `needed` of the job's output will be read, or with NULL that
     * any of it may be. If `prepare` saw `will_be_narrowed`, this follows exactly once. */
    void (*narrow)(void *job, const hr_rect *needed);
    /* For image steps: makes `job` do the work of `earlier` first, and gives what it reads. */
    void (*absorb)(void *job, const void *earlier);
    hr_rect (*footprint)(const void *job);
    /* For a step after a transform: replaces the call's one job with one that does the work of
     * `earlier` first. */
    hr_error *(*extend)(const struct hr_call *call, const void *earlier);
} hr_fusion;
