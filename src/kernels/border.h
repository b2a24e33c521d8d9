/* What lies outside an image. */
#pragma once

#include "base/portable.h"

typedef enum hr_border {
    HR_BORDER_MIRROR,  /* dcb|abcd|cba */
    HR_BORDER_REFLECT, /* cba|abcd|dcb */
    HR_BORDER_WRAP,    /* bcd|abcd|abc */
    HR_BORDER_CLAMP,   /* aaa|abcd|ddd */
    HR_BORDER_CONSTANT,
} hr_border;

HR_CALLED int hr_index_outside(int index, int extent, hr_border border) {
    if (border >= HR_BORDER_CLAMP)
        return border == HR_BORDER_CLAMP ? hr_clamp(index, 0, extent - 1) : -1;
    int period = border == HR_BORDER_WRAP      ? extent
                 : border == HR_BORDER_REFLECT ? 2 * extent
                                               : hr_max(2 * extent - 2, 1);
    int place = index % period;
    place += place < 0 ? period : 0;
    return place < extent ? place : period - place - (border == HR_BORDER_REFLECT);
}

/* The index that stands for `index` on an axis that is not empty, or -1 for the constant. */
HR_INLINE int hr_border_index(int index, int extent, hr_border border) {
    if ((uint32_t)index < (uint32_t)extent)
        return index;
    int mirrored = index < 0 ? -index : extent - 2 - (index - extent);
    return border == HR_BORDER_MIRROR && (uint32_t)mirrored < (uint32_t)extent
               ? mirrored
               : hr_index_outside(index, extent, border);
}
