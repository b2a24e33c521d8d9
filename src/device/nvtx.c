/* NVTX is only headers, and does nothing unless a profiler is attached. */
#include "device/device.h"

#ifdef HR_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

void hr_range_begin(const char *name) {
#ifdef HR_HAS_NVTX
    nvtxRangePushA(name);
#endif
}

void hr_range_end(void) {
#ifdef HR_HAS_NVTX
    nvtxRangePop();
#endif
}
