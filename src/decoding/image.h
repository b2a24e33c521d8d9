/* Decoding a window of each image, on the CPU or the GPU. */
#pragma once

#include "codecs/jpeg/header.h"
#include "op/operator.h"

typedef struct hr_decode_job {
    hr_jpeg_job jpeg; /* only its hr_job and its target are set unless `is_baseline` */
    bool is_baseline; /* the file is a baseline JPEG that our own decoder for the device will try */
    hr_bytes file;
    hr_image_header header;
    int height, width; /* upright */
    hr_colour colour;
    hr_dtype dtype;
    bool keeps_indices, allows_truncation;
    hr_rect window;
    size_t output_bytes;
} hr_decode_job;

/* Sets `is_baseline`, once the job has its file, header and type. */
void hr_decode_job_choose_decoder(hr_decode_job *job, bool on_gpu);
/* Completes a job that has its window. Only `part` of that will be read, or with NULL any of it. */
void hr_decode_job_narrow(void *job, const hr_rect *part);

static inline hr_decoding hr_decoding_of(const hr_decode_job *job, void *output) {
    return (hr_decoding){job->file,  &job->header,       &job->jpeg.target,     output,
                         job->dtype, job->keeps_indices, job->allows_truncation};
}

/* For a job that neither our baseline JPEG decoder nor a kernel takes. It needs no scratch memory.
 */
hr_error *hr_decode_on_host(const void *job, void *output);
/* Decodes to uint8 at once, on the calling thread. The file must have integer samples. */
hr_error *hr_decode_whole_image(hr_bytes file, const hr_image_header *header, hr_colour colour,
                                void *output);

/* On the GPU, a file that the kernel does not support, or finds damaged, is decoded on CPU threads
 * and uploaded. */
extern const hr_decoder hr_image_decoder;
