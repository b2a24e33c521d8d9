/* The arguments that place an image, and its boxes, on a larger canvas. */
#pragma once

#include "op/operator.h"

extern const hr_parameter hr_paste_ratio, hr_paste_x, hr_paste_y;

#define HR_PASTE_PARAMETERS &hr_paste_ratio, &hr_paste_x, &hr_paste_y
