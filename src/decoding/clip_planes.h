/* Bringing a clip's planes into GPU memory, from the cores or from a video engine. Each function
 * fills `frames` with a job for each of the clip's frames, to be launched on the workspace's
 * stream. Any thread may call them. */
#pragma once

#include "decoding/clip_frames.h"
#include "device/video_engines.h"

hr_error *hr_gather_planes_from_cpu(const hr_clip_job *job, hr_workspace *workspace,
                                    hr_planes_job *frames);
/* False if the clip is left to the CPU. */
bool hr_gather_planes_from_engine(const hr_clip_job *job, hr_workspace *workspace,
                                  hr_video_engines *engines, hr_planes_job *frames);
