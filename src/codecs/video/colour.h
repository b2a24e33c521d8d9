/* The weights that turn a picture's samples into levels from 0 to 255. */
#pragma once

#include "codecs/video/interface.h"
#include "kernels/colour/colour.h"
#include "kernels/colour/planes.h"

/* Sets the job's weights, offsets and fraction bits. `colour` is RGB or BGR, or YCbCr for the
 * stored values. A matrix that is not known counts as BT.601, as in FFmpeg. */
void hr_set_video_colours(hr_planes_job *job, const hr_video_picture *picture, hr_colour colour);
