/* Runs an image job on the CPU a line at a time, for the types and layouts that image_rows.h does
 * not take. A line is a row of one channel, or of all if they are interleaved. */
#pragma once

#include "kernels/image/resample.h"

/* The taps and the blended slice must be made first. */
extern const hr_pass hr_image_lines_pass;
bool hr_image_lines_accept(const hr_image_job *job);
size_t hr_image_lines_scratch_bytes(const hr_image_job *job);
