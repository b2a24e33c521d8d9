/* A node whose work is a function of the user's. The executor calls it. */
#include "op/operator.h"

const hr_operator hr_callback_operator = {
    .name = "callback",
    .help = "Calls a function on whole batches.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .max_inputs = HR_MAX_EDGES - 1,
    .kind = HR_KIND_CALLBACK,
};
