/* A JPEG's headers, up to its first scan. */
#pragma once

#include "codecs/jpeg/job.h"
#include "codecs/jpeg/markers.h"

hr_error *hr_jpeg_read_header(hr_bytes file, hr_image_header *header);

/* Fills in what the headers say of a job, if the GPU decoder takes the file. It takes only files
 * whose headers libjpeg-turbo certainly accepts, so that both refuse the same ones. */
bool hr_jpeg_describe_job(hr_bytes file, hr_jpeg_job *job);
/* Fills in what the frame header and the quantisation tables say of a job, for any kind of scan. */
bool hr_jpeg_describe_frame(hr_bytes file, jpeg_markers *h, hr_jpeg_job *job);
