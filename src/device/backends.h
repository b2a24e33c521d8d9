/* The implementations behind device.h. */
#pragma once

#include "device/device.h"

hr_error *hr_cuda_open(int index, hr_device **device);
hr_error *hr_cuda_describe(int index, hr_gpu_info *info);
bool hr_cuda_is_present(void);

/* Whether the environment asks for the emulated device. */
bool hr_device_is_emulated(void);
extern hr_device hr_emulated_device;
