#include "kernels/upload.h"

#include "kernels/block.h"

enum { UPLOAD_THREADS = 256, UPLOAD_TILE = UPLOAD_THREADS * sizeof(hr_quad) };

HR_INLINE uint32_t count_upload_tiles(const hr_upload_job *job) {
    return hr_divide_up(job->bytes, UPLOAD_TILE);
}

HR_INLINE void upload_tile(const hr_upload_job *job, uint32_t tile, hr_unshared *unused) {
    uint32_t at = tile * UPLOAD_TILE;
    char *to = (char *)job->to + at;
    const char *from = (const char *)job->from + at;
    size_t bytes = (size_t)hr_min((int)(job->bytes - at), UPLOAD_TILE);
    size_t rest = bytes % sizeof(hr_quad), whole = bytes - rest;
    hr_block_copy(to, from, whole);
    HR_PARALLEL_FOR (i, rest)
        to[whole + i] = from[whole + i];
}

HR_PASS(hr_upload_pass, hr_upload_job, hr_unshared, UPLOAD_THREADS, count_upload_tiles,
        upload_tile);
