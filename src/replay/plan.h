/* A recording's steps as jobs.
 *
 * The steps of a chain come from one file. Planning a chain checks its steps, merges those that can
 * share a pass over the pixels, and tells its decoder which pixels are read. */
#pragma once

#include "decoding/image.h"
#include "kernels/colour/blend.h"
#include "kernels/colour/equalize.h"
#include "kernels/colour/jitter.h"
#include "kernels/filter/box_blur.h"
#include "kernels/filter/filter.h"
#include "kernels/filter/pillow_filter.h"
#include "kernels/rearrange/pick.h"
#include "kernels/warp/pillow_warp.h"
#include "runtime/runtime.h"

#include <headrace/replay.h>

typedef struct hr_planned_step {
    const hr_replay_step *recorded;
    const hr_kernel *kernel;           /* NULL for a decoder */
    struct hr_planned_step *inputs[2]; /* or NULL. A merged step has those of the first in it */
    struct hr_planned_step *last_user; /* or NULL */
    int users;
    bool is_absorbed; /* by the step after it */
    bool is_unreadable;
    size_t bytes; /* of its result, unless it writes to an output */

    /* For whoever runs it. */
    size_t place;
    int round;

    union {
        hr_job base;
        hr_decode_job decode;
        hr_image_job image;
        hr_pick_job pick;
        hr_pillow_warp_job warp;
        hr_jitter_job jitter;
        hr_equalize_job equalize;
        hr_box_blur_job box_blur;
        hr_pillow_filter_job pillow_filter;
        hr_filter_job filter;
        hr_blend_job blend;
    } job;
} hr_planned_step;

/* One run of a recording. */
typedef struct hr_replay {
    const hr_recording *recording;
    hr_runtime *runtime;
    hr_workspace *workspace;
    bool on_gpu;
    hr_block **outputs;
    hr_planned_step *steps;
    int *chain_starts; /* with one more entry for the end */
    int chain_count;
    hr_block **own_scratch;
} hr_replay;

/* jobs.c: gives a step that has its `recorded` and its `inputs` a kernel and a job. A file that
 * cannot be read is no error, but sets `is_unreadable`. */
hr_error *hr_make_replay_job(const hr_replay *replay, hr_planned_step *step);
/* Completes a resize, whose input is the part `kept` of the image `input`. */
hr_error *hr_make_resize_job(hr_planned_step *step, hr_image_view input, hr_rect kept);

/* plan.c */
hr_error *hr_plan_chain(const hr_replay *replay, int chain);
/* Consumes a decoder's result. Only an error that is not the file's fault is given back. */
hr_error *hr_note_decoding(hr_planned_step *first_of_chain, hr_error *error);
/* Points a job at its inputs' results. */
void hr_bind_replay_job(hr_planned_step *step);

/* cpu.c and gpu.c plan and run every chain. They pass over those with an unreadable file. */
hr_error *hr_replay_on_cpu(hr_replay *replay);
hr_error *hr_replay_on_gpu(hr_replay *replay);
