/* Our own CPU decoders for the usual JPEGs, which pass over the blocks outside a region much faster
 * than libjpeg-turbo does. They run the GPU decoder's jobs, and give the same bytes. */
#pragma once

#include "codecs/image/codec.h"
#include "codecs/jpeg/job.h"

/* Whether this processor runs it. It needs AVX2. */
bool hr_jpeg_baseline_is_available(void);
/* The job has been planned. */
size_t hr_jpeg_baseline_scratch_bytes(const hr_jpeg_job *job);
/* Returns false if the file must be left to libjpeg-turbo: it is damaged, or of a rare kind. */
bool hr_jpeg_baseline_decode(const hr_jpeg_job *job);
/* The same for a whole progressive file, to uint8. It finds its own memory. */
bool hr_jpeg_progressive_decode(hr_bytes file, const hr_decode_target *target, void *output);
