/* Our JPEG decoders against libjpeg-turbo, in memory of exactly the size that they ask for. The
 * GPU's passes run on the host, and the CPU's decoders run both as portable C and with SIMD. */
#pragma once

#include "support.h"

typedef enum outcome {
    REFUSED,
    LEFT_TO_CPU,
    DECODED,
} outcome;

extern int decoded_by_baseline, decoded_by_progressive_kernel;

/* Whatever one of ours says it decoded must be what libjpeg-turbo decodes. */
outcome compare_decoders(hr_bytes file);
