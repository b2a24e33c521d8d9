/* Laying boxes over a filled canvas, which is the first output. */
#pragma once

#include "kernels/rearrange/paste.h"
#include "ops/tensor/slicing.h"

enum { HR_MAX_PIECES = 1024 };

/* The output must already have its type and shape. `fill` has one value, or one for each channel,
 * or is NULL for 0. For an integer output the fill is truncated, as in DALI. */
hr_error *hr_begin_canvas(const hr_call *call, hr_paste_job *job, int most_pieces,
                          const hr_parameter *fill);
/* Pastes `source` with its first element at `origin`, clipped to the canvas and to `box`. A NULL
 * `source` paints the box with the fill, and a NULL `box` is no limit. Any source but the first
 * input must have its address by now. */
void hr_add_piece(const hr_call *call, hr_paste_job *job, const hr_tensor *source,
                  const int64_t *origin, const hr_box *box);
void hr_finish_canvas(hr_paste_job *job);
/* Begins a canvas, pastes the first input on it at `origin`, and finishes it. */
hr_error *hr_paste_input(const hr_call *call, hr_paste_job *job, const int64_t *origin,
                         const hr_parameter *fill);
/* The same, where `border` continues the input in place of a fill. */
hr_error *hr_extend_input(const hr_call *call, hr_paste_job *job, const int64_t *origin,
                          hr_border border);
