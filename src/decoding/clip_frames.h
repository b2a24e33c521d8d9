/* What the two ways of decoding a clip share: the jobs that turn its pictures into frames. */
#pragma once

#include "decoding/clip.h"
#include "kernels/colour/planes.h"

/* The job for any of the clip's frames that shows `picture`, which is NULL for padding. */
hr_planes_job hr_describe_frame(const hr_clip_job *job, const hr_video_picture *picture);
/* The samples of a plane that a frame's job reads. They begin at a whole chroma sample. */
hr_rect hr_part_of_plane(const hr_clip_job *job, const hr_planes_job *frame, int plane);
/* Runs the job for each of the clip's frames that shows the video's frame `number`. If `queued` is
 * given, which has room for all the clip's frames, the jobs are put there instead. */
void hr_show_frame(const hr_clip_job *job, int32_t number, hr_planes_job frame,
                   hr_planes_job *queued);

hr_error *hr_decode_clips_for_gpu(const hr_batch_call *call);
