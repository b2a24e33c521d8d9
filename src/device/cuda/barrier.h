#pragma once

#include "device/cuda/driver.h"

/* The `barrier` method of a real GPU. */
hr_error *hr_cuda_barrier(hr_device *device);
