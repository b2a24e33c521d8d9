/* Laying boxes over a filled canvas, which is the first output. */
#pragma once

#include "kernels/rearrange/paste.h"
#include "ops/tensor/slicing.h"

enum { HR_MAX_PIECES = 1024 };

/* The output has its type and shape. `fill` has one value, or one for each channel, or is NULL for
 * 0. Integers are truncated, as in DALI. */
hr_error *hr_begin_canvas(const hr_call *call, hr_paste_job *job, int most_pieces,
                          const hr_parameter *fill);
/* Shows `source` with its first element at `origin`, as far as it lies on the canvas and in `box`.
 * A NULL `source` fills the box, and a NULL `box` is no limit. Any source but the first input must
 * have its address by now. */
void hr_add_piece(const hr_call *call, hr_paste_job *job, const hr_tensor *source,
                  const int64_t *origin, const hr_box *box);
void hr_finish_canvas(hr_paste_job *job);
/* All of that, for the first input alone. */
hr_error *hr_paste_input(const hr_call *call, hr_paste_job *job, const int64_t *origin,
                         const hr_parameter *fill);
