/* One try at an errand: a request, and the redirects that it leads to. */
#pragma once

#include "storage/remote/fetch.h"

typedef struct hr_attempt {
    hr_errand *errand;
    const hr_keys *keys;
    int64_t patience; /* these two are as in hr_request */
    bool needs_new_connection;

    /* The results, which start zeroed. */
    bool is_host_silent; /* it has never taken a connection from this process */
    bool has_stalled;
    int64_t wait_seconds; /* that the server asked for */
} hr_attempt;

hr_outcome hr_try(hr_attempt *attempt);
