/* Fetching something from a service, with as many requests as it takes. */
#pragma once

#include "storage/remote/credentials.h"
#include "storage/remote/http/request.h"
#include "storage/remote/services/service.h"

typedef enum hr_verdict {
    HR_FETCH_DONE,
    HR_FETCH_GOES_ON,  /* with another request at once */
    HR_FETCH_MAY_PASS, /* it is tried again until the timeout */
    HR_FETCH_IS_ODD,   /* it is tried only a few more times */
    HR_FETCH_REFUSED,  /* it is tried again if there are other credentials */
    HR_FETCH_FAILED,
} hr_verdict;

typedef struct hr_outcome {
    hr_verdict verdict;
    hr_error *error; /* unless it is done or goes on */
} hr_outcome;

/* What is fetched. `begin` and `take` run on the event loop's thread while the caller waits, and
 * return whether they want more. */
typedef struct hr_errand {
    hr_target *target;
    /* Gives the next request's URL and headers. */
    hr_error *(*describe)(struct hr_errand *errand, hr_text *url, hr_strings *headers);
    /* These three get only replies with the status 200 or 206, whose lengths are consistent. */
    bool (*begin)(struct hr_errand *errand, const hr_reply *reply);
    bool (*take)(struct hr_errand *errand, hr_bytes piece);
    hr_outcome (*finish)(struct hr_errand *errand, const hr_request *request);
    /* Whether the errand gives `outcome` for this refusal, in place of the usual one. */
    bool (*expects)(struct hr_errand *errand, int status, const char *code, hr_outcome *outcome);
    uint64_t progress; /* the errand raises it to put off the timeout */
} hr_errand;

/* The errors that it returns do not name the address. */
hr_error *hr_fetch(hr_errand *errand);

/* For a request that did not end whole. */
hr_outcome hr_outcome_of_fault(const hr_request *request);
