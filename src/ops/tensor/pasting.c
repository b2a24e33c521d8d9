#include "ops/tensor/pasting.h"

#define POSITION HR_PER_SAMPLE, .min = 0, .max = 1, .initial = HR_NUMBERS(0.5)

const hr_parameter hr_paste_ratio =
    HR_PARAMETER(FLOAT, "ratio", "The canvas's sides over the image's.",
                 HR_PER_SAMPLE | HR_REQUIRED, .min = 1, .max = 1e6);
const hr_parameter hr_paste_x = HR_PARAMETER(
    FLOAT, "paste_x", "The share of the spare width that lies left of the image.", POSITION);
const hr_parameter hr_paste_y = HR_PARAMETER(
    FLOAT, "paste_y", "The share of the spare height that lies above the image.", POSITION);
