/* Our own CPU decoder for the usual baseline JPEG, which passes over the blocks outside a region
 * much faster than libjpeg-turbo does. It runs the GPU decoder's jobs, and gives the same bytes. */
#pragma once

#include "codecs/codec.h"
#include "kernels/jpeg/jpeg.h"

/* Whether this processor runs it. It needs AVX2. */
bool hr_jpeg_baseline_is_available(void);
/* The job has been planned. */
size_t hr_jpeg_baseline_scratch_bytes(const hr_jpeg_job *job);
/* Returns false if the file must be left to libjpeg-turbo: it is damaged, or of a rare kind. */
bool hr_jpeg_baseline_decode(const hr_jpeg_job *job);
