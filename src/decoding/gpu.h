/* Sharing a batch's files between the GPU's decoders and the host's cores. */
#pragma once

#include "op/operator.h"

hr_error *hr_decode_batch_on_gpu(const hr_batch_call *call);
