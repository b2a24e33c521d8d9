/* The random crop of ImageNet training. */
#pragma once

#include "op/operator.h"

extern const hr_parameter hr_random_area, hr_random_aspect_ratio, hr_num_attempts;

#define HR_RANDOM_WINDOW_PARAMETERS &hr_random_area, &hr_random_aspect_ratio, &hr_num_attempts

hr_error *hr_check_random_window(const hr_call *call);
/* The image is not empty, and neither is the window. */
hr_rect hr_draw_random_window(const hr_call *call, int height, int width);
/* The same, without settling for a window that fits. */
bool hr_try_random_window(const hr_call *call, int height, int width, hr_rect *window);
