/* Hands requests to the process's event loops, and keeps those safe across fork and exit. */
#include "storage/remote/http/request.h"

#include "base/portable.h"
#include "base/system/environment.h"
#include "storage/queue.h"
#include "storage/remote/http/loop.h"
#include "storage/waiting.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* A further loop starts only once each that there is has BUSY transfers. */
enum { MOST_LOOPS = 8, BUSY = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hr_loop *loops[MOST_LOOPS];
static int loop_count, loop_limit;
static atomic_bool is_exiting;

/* A child would otherwise inherit the TLS library's locks while a loop holds them. */
static void hold_loops(void) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < loop_count; i++)
        hr_loop_hold(loops[i]);
}

static void resume_loops(void) {
    for (int i = 0; i < loop_count; i++)
        hr_loop_resume(loops[i]);
    pthread_mutex_unlock(&lock);
}

/* The child frees nothing: closing a TLS connection would write to the parent's socket. */
static void forget_loops(void) {
    loop_count = 0;
    pthread_mutex_unlock(&lock);
}

/* The TLS library frees its tables at exit, after which no loop may run. */
static void stop_loops(void) {
    hold_loops();
    is_exiting = true;
    loop_count = 0;
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void) {
    pthread_atfork(hold_loops, resume_loops, forget_loops);
}

static hr_error *check_running(void) {
    return is_exiting ? hr_fail(HR_ERROR_STORAGE, "the process is exiting") : NULL;
}

/* The lock is held. */
static hr_error *add_loop(void) {
    HR_TRY(check_running());
    HR_TRY(hr_load_curl());
    if (!loop_limit) {
        /* Exit handlers run latest first, so this runs before the TLS library's. */
        if (atexit(stop_loops) != 0)
            return hr_out_of_memory();
        int affordable = hr_descriptor_limit() / 256, cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
        loop_limit = hr_clamp(hr_min(cores / 2, affordable), 1, MOST_LOOPS);
    }
    int connections = hr_max(hr_descriptor_limit() * 7 / 16 / loop_limit, 2);
    HR_TRY(hr_loop_start(connections, &loops[loop_count]));
    loop_count++;
    return NULL;
}

static hr_error *choose_loop(hr_loop **chosen) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    hr_error *error = loop_count ? NULL : add_loop();
    *chosen = loops[0];
    for (int i = 1; i < loop_count; i++)
        *chosen = hr_loop_load(loops[i]) < hr_loop_load(*chosen) ? loops[i] : *chosen;
    if (!error && loop_count < loop_limit && hr_loop_load(*chosen) >= BUSY)
        hr_error_free(add_loop());
    pthread_mutex_unlock(&lock);
    return error;
}

/* These are libcurl's own variables, which it would read with getenv for each request. */
static void choose_proxy(hr_request *request) {
    const char *proxy = strncasecmp(request->url, "https:", 6) == 0
                            ? HR_SETTING("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
                            : HR_SETTING("http_proxy", "all_proxy", "ALL_PROXY");
    const char *unproxied = proxy ? HR_SETTING("no_proxy", "NO_PROXY") : NULL;
    request->proxy = proxy ? proxy : "";
    request->unproxied_hosts = unproxied ? unproxied : "";
}

hr_error *hr_http_send(hr_request *request) {
    HR_TRY(hr_before_blocking());
    hr_loop *loop;
    HR_TRY(choose_loop(&loop));
    choose_proxy(request);
    hr_transfer *transfer = hr_transfer_create(request);
    if (!transfer)
        return hr_out_of_memory();
    hr_loop_add(loop, transfer);
    hr_error *error = NULL;
    pthread_mutex_lock(&transfer->lock);
    while (transfer->request && !error && !(error = check_running()))
        error = hr_await(&transfer->ended, &transfer->lock);
    transfer->request = NULL;
    pthread_mutex_unlock(&transfer->lock);
    hr_transfer_release(transfer);
    return error;
}
