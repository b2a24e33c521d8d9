/* When to try again, with which credentials, and when to give up. */
#include "base/clock.h"
#include "storage/remote/attempt.h"
#include "storage/remote/settings.h"
#include "storage/waiting.h"

#define FIRST_PATIENCE (2 * HR_SECOND)
#define TIME_FOR_SILENT_HOST (2 * HR_SECOND)
#define FIRST_BACK_OFF (HR_SECOND / 20)
#define LONGEST_BACK_OFF (5 * HR_SECOND)

enum {
    MOST_ODD_REPLIES = 4,
    MOST_IDLE_STEPS = 8,
    /* The longest wait that a server may ask for, in timeouts. Hugging Face's is five minutes. */
    MOST_TIMEOUTS_TO_WAIT = 5,
};

/* What has happened since the last progress. */
typedef struct streak {
    int64_t start, deadline;
    int faults, odd_replies, idle_steps, stalls;
    bool has_waited;
} streak;

typedef struct fetching {
    hr_errand *errand;
    int64_t timeout;
    streak streak;
    hr_grant grant;
    bool has_stalled;
    /* After a refusal of the grant's keys: the error, and those keys. */
    hr_error *refusal;
    hr_keys refused;
} fetching;

static int64_t least(int64_t first, int64_t second) {
    return first < second ? first : second;
}

static void restart_streak(fetching *own) {
    int64_t now = hr_now();
    own->streak = (streak){now, now + own->timeout};
}

static hr_outcome update_keys(fetching *own) {
    const hr_service *service = own->errand->target->service;
    if (!service->authorize || hr_is_anonymous())
        return (hr_outcome){HR_FETCH_GOES_ON};
    hr_error *error = hr_update_grant(service->scheme, own->refusal != NULL,
                                      hr_now() + own->timeout, &own->grant);
    if (error)
        return (hr_outcome){own->grant.has_worked ? HR_FETCH_MAY_PASS : HR_FETCH_FAILED, error};
    if (hr_keys_are_empty(&own->grant.keys) && (error = service->find_keys(&own->grant.keys)))
        return (hr_outcome){HR_FETCH_IS_ODD, error};
    return (hr_outcome){HR_FETCH_GOES_ON};
}

static hr_outcome try_with_keys(fetching *own, hr_attempt *attempt) {
    hr_outcome outcome = update_keys(own);
    if (outcome.error)
        return outcome;
    hr_error *refusal = own->refusal;
    own->refusal = NULL;
    if (refusal && hr_keys_are_equal(&own->refused, &own->grant.keys))
        return (hr_outcome){HR_FETCH_FAILED, refusal};
    hr_error_free(refusal);
    return hr_try(attempt);
}

/* Between half and all of a span that doubles. The clock's last digits serve as the jitter. */
static int64_t back_off(int faults) {
    int64_t half = least(FIRST_BACK_OFF << least(faults, 10), LONGEST_BACK_OFF) / 2;
    return half + (int64_t)(((uint64_t)hr_now() * 0x9e3779b97f4a7c15u >> 16) % (uint64_t)half);
}

/* Consumes `fault`, and waits before the next attempt, or gives up. */
static hr_error *wait_after(fetching *own, const hr_attempt *attempt, hr_error *fault) {
    streak *run = &own->streak;
    int64_t now = hr_now();
    if (attempt->is_host_silent && now - run->start >= least(TIME_FOR_SILENT_HOST, own->timeout))
        return hr_error_within(fault, "the host does not answer");
    /* A first fault is always tried again, since the process may just have been stopped. */
    if (now >= run->deadline && run->faults)
        return hr_error_within(fault, "no progress in %.3g s (HEADRACE_STORAGE_TIMEOUT)",
                               (double)own->timeout / HR_SECOND);
    if (attempt->wait_seconds > MOST_TIMEOUTS_TO_WAIT * own->timeout / HR_SECOND)
        return hr_error_within(fault, "the server asks for a wait of %lld s",
                               (long long)attempt->wait_seconds);
    hr_error_free(fault);
    /* The first wait that the server asks for does not count towards the timeout. */
    int64_t asked = attempt->wait_seconds * HR_SECOND;
    run->deadline += run->has_waited ? 0 : asked;
    run->has_waited |= asked > 0;
    int64_t end = attempt->is_host_silent ? run->start + TIME_FOR_SILENT_HOST : run->deadline;
    return hr_pause(asked + least(back_off(run->faults++), end > now ? end - now : 0));
}

/* Consumes the outcome's error. NULL if there is to be another attempt. */
static hr_error *prepare_retry(fetching *own, const hr_attempt *attempt, hr_outcome outcome) {
    streak *run = &own->streak;
    own->has_stalled = attempt->has_stalled;
    run->stalls += attempt->has_stalled;
    if (outcome.verdict == HR_FETCH_GOES_ON)
        return ++run->idle_steps <= MOST_IDLE_STEPS
                   ? NULL
                   : hr_fail(HR_ERROR_STORAGE, "the server keeps answering without the data");
    run->idle_steps = 0;
    if (outcome.verdict == HR_FETCH_FAILED ||
        (outcome.verdict != HR_FETCH_MAY_PASS && ++run->odd_replies >= MOST_ODD_REPLIES))
        return outcome.error;
    if (outcome.verdict != HR_FETCH_REFUSED)
        return wait_after(own, attempt, outcome.error);
    own->refusal = outcome.error;
    hr_keys_free(&own->refused);
    own->refused = own->grant.keys;
    own->grant.keys = (hr_keys){0};
    return NULL;
}

/* It doubles with each stall, but does not reach far past the deadline. */
static int64_t choose_patience(const fetching *own) {
    int64_t left = own->streak.deadline - hr_now(), shortest = least(FIRST_PATIENCE, own->timeout);
    return left < shortest ? shortest
                           : least(FIRST_PATIENCE << least(own->streak.stalls, 20), left);
}

static hr_error *keep_trying(fetching *own) {
    /* The first credentials may take a while, which says nothing about the host. */
    hr_outcome outcome = update_keys(own);
    if (outcome.verdict == HR_FETCH_FAILED)
        return outcome.error;
    hr_error_free(outcome.error);
    bool has_keys = !outcome.error;
    restart_streak(own);
    for (uint64_t progress = own->errand->progress;; has_keys = false) {
        hr_attempt attempt = {own->errand, &own->grant.keys, choose_patience(own),
                              own->has_stalled};
        outcome = has_keys ? hr_try(&attempt) : try_with_keys(own, &attempt);
        if (outcome.verdict == HR_FETCH_DONE)
            return NULL;
        if (own->errand->progress > progress)
            restart_streak(own);
        progress = own->errand->progress;
        HR_TRY(prepare_retry(own, &attempt, outcome));
    }
}

hr_error *hr_fetch(hr_errand *errand) {
    fetching own = {errand};
    HR_TRY(hr_storage_timeout(&own.timeout));
    hr_error *error = keep_trying(&own);
    hr_error_free(own.refusal);
    hr_keys_free(&own.refused);
    hr_keys_free(&own.grant.keys);
    return error;
}
