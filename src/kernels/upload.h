/* A small upload as a kernel, which does not wait for the GPU's copy engine. */
#pragma once

#include "kernels/kernel.h"

/* This is its launch's only job, and lies in pinned memory. Both addresses are multiples of 16. */
typedef struct hr_upload_job {
    void *to;
    const void *from; /* pinned */
    uint32_t bytes;
    uint32_t first_block[2]; /* for the launch */
} hr_upload_job;

#ifndef __CUDACC__
extern const hr_pass hr_upload_pass;
#endif
