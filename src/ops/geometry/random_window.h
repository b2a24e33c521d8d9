/* The random crop of ImageNet training. */
#pragma once

#include "op/operator.h"

extern const hr_parameter hr_random_area, hr_random_aspect_ratio, hr_num_attempts;

#define HR_RANDOM_WINDOW_PARAMETERS &hr_random_area, &hr_random_aspect_ratio, &hr_num_attempts

hr_error *hr_check_random_window(const hr_call *call);
/* The image must not be empty. The window is never empty. */
hr_rect hr_draw_random_window(const hr_call *call, int height, int width);
/* Like hr_draw_random_window, but returns false if no attempt fits, and does not fall back on the
 * largest window that does. */
bool hr_try_random_window(const hr_call *call, int height, int width, hr_rect *window);
