#include "storage/remote/credentials.h"

#include "base/clock.h"
#include "base/portable.h"
#include "storage/queue.h"
#include "storage/remote/settings.h"
#include "storage/waiting.h"

#include <headrace/storage.h>

#include <string.h>

/* How long before their expiry credentials are renewed, unless they live under twice as long. */
enum { EARLY_SECONDS = 300 };

struct hr_credentials_request {
    hr_keys keys;
    int64_t expiry;
};

/* One scheme's credentials. Times are seconds since 1970, and 0 is never. */
typedef struct holder {
    hr_io_task task;
    const char *scheme;
    hr_keys keys;
    int64_t expiry, renewal;
    bool is_known, is_asking;
    unsigned serial;   /* counts the callback's answers */
    hr_error *failure; /* of the latest one */
} holder;

static void ask(hr_io_task *task);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static holder holders[] = {{{ask}, "s3"}, {{ask}, "gs"}, {{ask}, "hf"}};
static struct source {
    hr_credentials_callback *callback;
    void *context;
    unsigned serial;
} source;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void forget_threads(void) {
    answered = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (size_t i = 0; i < HR_COUNT_OF(holders); i++)
        holders[i].is_asking = false;
    release_lock();
}

static void watch_forks(void) {
    pthread_atfork(take_lock, release_lock, forget_threads);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    take_lock();
}

void hr_set_credentials_callback(hr_credentials_callback *callback, void *context) {
    enter();
    source = (struct source){callback, context, source.serial + 1};
    for (holder *each = holders; each < holders + HR_COUNT_OF(holders); each++) {
        hr_keys_free(&each->keys);
        each->is_known = false;
        each->renewal = 0;
    }
    release_lock();
}

hr_error *hr_credentials_give(hr_credentials_request *request, const hr_credentials *given) {
    if (given->size < offsetof(hr_credentials, expiry) + sizeof given->expiry)
        return hr_fail(HR_ERROR_ARGUMENT, "an hr_credentials needs its `size`");
    request->expiry = given->expiry > 0 ? given->expiry : 0;
    return hr_keys_set(&request->keys, given->key_id, given->secret, given->token);
}

/* After a failure, the old credentials serve for as long as they last. */
static void keep_answer(holder *own, hr_credentials_request *request, hr_error *error) {
    if (!error) {
        hr_keys_free(&own->keys);
        own->keys = request->keys;
        request->keys = (hr_keys){0};
        own->expiry = request->expiry;
        own->is_known = true;
    }
    int64_t now = time(NULL), half = (own->expiry - now) / 2;
    own->renewal = own->expiry - (half < EARLY_SECONDS ? half : EARLY_SECONDS);
    own->renewal = !own->expiry ? 0 : own->renewal > now ? own->renewal : now + 1;
    hr_error_free(own->failure);
    own->failure = error;
    own->serial++;
}

static void ask(hr_io_task *task) {
    holder *own = (holder *)task;
    take_lock();
    struct source asked = source;
    release_lock();
    hr_credentials_request request = {0};
    hr_error *error = asked.callback ? asked.callback(asked.context, own->scheme, &request) : NULL;
    take_lock();
    if (asked.serial == source.serial)
        keep_answer(own, &request, error);
    else
        hr_error_free(error);
    own->is_asking = false;
    pthread_cond_broadcast(&answered);
    release_lock();
    hr_keys_free(&request.keys);
}

/* The callback runs on another thread, so that this one can be cancelled. */
static hr_error *start_asking(holder *own) {
    if (!own->is_asking)
        HR_TRY(hr_io_submit(&own->task, HR_IO_UNLIMITED));
    own->is_asking = true;
    return NULL;
}

static hr_error *await_answer(holder *own, int64_t deadline) {
    for (unsigned serial = own->serial; own->serial == serial;) {
        if (hr_now() > deadline)
            return hr_fail(HR_ERROR_STORAGE, "finding credentials takes too long");
        HR_TRY(start_asking(own));
        HR_TRY(hr_await(&answered, &lock));
    }
    return own->failure ? hr_fail(HR_ERROR_STORAGE, "cannot get credentials: %s",
                                  hr_error_message(own->failure))
                        : NULL;
}

/* The lock is held. */
static hr_error *update(holder *own, bool was_refused, int64_t deadline, hr_grant *grant) {
    int64_t now = time(NULL);
    bool is_due = own->renewal && now >= own->renewal;
    grant->has_worked = !hr_keys_are_empty(&own->keys);
    if (!own->is_known || (is_due && now >= own->expiry) ||
        (was_refused && (grant->serial == own->serial || own->failure)))
        HR_TRY(await_answer(own, deadline));
    else if (is_due)
        hr_error_free(start_asking(own));
    grant->serial = own->serial;
    return hr_keys_set(&grant->keys, own->keys.key_id, own->keys.secret, own->keys.token);
}

hr_error *hr_update_grant(const char *scheme, bool was_refused, int64_t deadline, hr_grant *grant) {
    hr_error *error = NULL;
    hr_keys_free(&grant->keys);
    enter();
    for (holder *each = holders; each < holders + HR_COUNT_OF(holders); each++)
        if (source.callback && strcmp(each->scheme, scheme) == 0)
            error = update(each, was_refused, deadline, grant);
    release_lock();
    return error;
}
