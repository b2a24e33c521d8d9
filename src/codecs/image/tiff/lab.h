/* From CIE L*a*b* under D50 light to sRGB. */
#pragma once

#include <stdint.h>

/* In place. Each value, before and after, runs from 0 to `white`: L* from 0 to 100, and a* and b*
 * from -128 to 127. */
void hr_lab_to_rgb(int64_t pixel[3], int64_t white);
