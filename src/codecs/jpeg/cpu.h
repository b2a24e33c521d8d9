/* Our own CPU decoders for the usual JPEGs, which pass over the blocks outside a region much faster
 * than libjpeg-turbo does. They run the GPU decoder's jobs, and give the same bytes. */
#pragma once

#include "codecs/image/codec.h"
#include "codecs/jpeg/job.h"

/* Whether callers should prefer our decoders to libjpeg-turbo. They run everywhere, but on whole
 * images they are faster only where an instruction set overrides the inverse DCT. */
bool hr_jpeg_baseline_is_available(void);
/* The job must have been planned. */
size_t hr_jpeg_baseline_scratch_bytes(const hr_jpeg_job *job);
/* Returns false if the file must be left to libjpeg-turbo: it is damaged, or of a rare kind. */
bool hr_jpeg_baseline_decode(const hr_jpeg_job *job);
/* Decodes a progressive file to uint8, in scratch memory that it allocates. It returns false in the
 * same cases, and also where hr_jpeg_baseline_is_available is false. */
bool hr_jpeg_progressive_decode(hr_bytes file, const hr_decode_target *target, void *output);
/* For tests: the same, even where libjpeg-turbo would be faster. */
bool hr_jpeg_progressive_decode_always(hr_bytes file, const hr_decode_target *target, void *output);
