#include "storage/remote/http/loop.h"

#include "base/clock.h"
#include "base/workers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_EVENTS = 64, MILLISECOND = 1000000, SWEEP_PERIOD = 100 * MILLISECOND };
#define NEVER INT64_MAX

struct hr_loop {
    _Atomic(hr_transfer *) arrivals; /* the latest first */
    atomic_int load;
    int epoll, doorbell;
    /* `working` is held except while the thread sleeps. It passes through `turnstile` on the way,
     * so that a busy loop cannot keep hr_loop_hold waiting. */
    pthread_mutex_t turnstile, working;
    CURLM *multi;
    hr_transfer *active;
    int64_t timer, next_sweep; /* when libcurl wants a call, and when to look for stalls */
    int64_t last_round;
};

static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *context, void *unused) {
    const hr_loop *loop = context;
    struct epoll_event event = {(what & CURL_POLL_IN ? EPOLLIN : 0) |
                                    (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                {.fd = socket}};
    /* If the kernel refuses, the transfer stalls and is tried again. */
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, socket, &event) != 0 && errno == EEXIST)
        epoll_ctl(loop->epoll, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *context) {
    ((hr_loop *)context)->timer = milliseconds < 0 ? NEVER : hr_now() + milliseconds * MILLISECOND;
    return 0;
}

static void end(hr_loop *loop, hr_transfer *transfer, CURLcode code) {
    if (transfer->handle)
        hr_curl.multi_remove_handle(loop->multi, transfer->handle);
    *transfer->link = transfer->next;
    if (transfer->next)
        transfer->next->link = transfer->link;
    loop->load--;
    hr_transfer_end(transfer, code);
}

static void begin(hr_loop *loop, hr_transfer *transfer) {
    transfer->next = loop->active;
    transfer->link = &loop->active;
    if (loop->active)
        loop->active->link = &transfer->next;
    loop->active = transfer;
    if (!hr_transfer_prepare(transfer) || hr_curl.multi_add_handle(loop->multi, transfer->handle))
        end(loop, transfer, CURLE_OUT_OF_MEMORY);
}

static void begin_arrivals(hr_loop *loop) {
    eventfd_read(loop->doorbell, &(eventfd_t){0});
    hr_transfer *oldest = NULL, *next;
    for (hr_transfer *latest = atomic_exchange(&loop->arrivals, NULL); latest; latest = next) {
        next = latest->next;
        latest->next = oldest;
        oldest = latest;
    }
    for (; oldest; oldest = next) {
        next = oldest->next;
        begin(loop, oldest);
    }
}

static void drive(hr_loop *loop, curl_socket_t socket, uint32_t events) {
    int count, flags = (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                       (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                       (events & EPOLLERR ? CURL_CSELECT_ERR : 0);
    hr_curl.multi_socket_action(loop->multi, socket, flags, &count);
    for (const CURLMsg *message; (message = hr_curl.multi_info_read(loop->multi, &count));) {
        char *transfer;
        hr_curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end(loop, (hr_transfer *)transfer, message->data.result);
    }
}

static void end_overdue(hr_loop *loop, int64_t now) {
    for (hr_transfer *transfer = loop->active, *next; transfer; transfer = next) {
        next = transfer->next;
        if (hr_transfer_is_overdue(transfer, now))
            end(loop, transfer, CURLE_OPERATION_TIMEDOUT);
    }
    loop->next_sweep = now + SWEEP_PERIOD;
}

/* While this thread was held up, as by many handshakes or by Ctrl-Z, replies may have come unseen.
 * That time is not the servers' silence. */
static void excuse_lag(hr_loop *loop, int64_t now) {
    int64_t lag = now - loop->last_round - 2 * SWEEP_PERIOD;
    for (hr_transfer *transfer = loop->active; transfer && lag > 0; transfer = transfer->next)
        transfer->last_heard = transfer->last_heard + lag < now ? transfer->last_heard + lag : now;
    loop->last_round = now;
}

static int milliseconds_to_sleep(const hr_loop *loop) {
    if (!loop->active)
        return -1;
    int64_t left = (loop->timer < loop->next_sweep ? loop->timer : loop->next_sweep) - hr_now();
    return left > 0 ? (int)((left + MILLISECOND - 1) / MILLISECOND) : 0;
}

static void *run(void *context) {
    hr_loop *loop = context;
    for (;;) {
        struct epoll_event events[MOST_EVENTS];
        int count = epoll_wait(loop->epoll, events, MOST_EVENTS, milliseconds_to_sleep(loop));
        hr_loop_hold(loop);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == loop->doorbell)
                begin_arrivals(loop);
            else
                drive(loop, events[i].data.fd, events[i].events);
        }
        if (loop->timer <= hr_now()) {
            loop->timer = NEVER;
            drive(loop, CURL_SOCKET_TIMEOUT, 0);
        }
        int64_t now = hr_now();
        excuse_lag(loop, now);
        if (now >= loop->next_sweep)
            end_overdue(loop, now);
        hr_loop_resume(loop);
    }
    return NULL;
}

static hr_error *open_loop(hr_loop *loop, int connections) {
    if ((loop->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (loop->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        epoll_ctl(loop->epoll, EPOLL_CTL_ADD, loop->doorbell,
                  &(struct epoll_event){EPOLLIN, {.fd = loop->doorbell}}) != 0)
        return hr_fail_errno("start", "an event loop");
    if (!(loop->multi = hr_curl.multi_init()))
        return hr_out_of_memory();
    hr_curl.multi_setopt(loop->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    hr_curl.multi_setopt(loop->multi, CURLMOPT_SOCKETDATA, loop);
    hr_curl.multi_setopt(loop->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    hr_curl.multi_setopt(loop->multi, CURLMOPT_TIMERDATA, loop);
    hr_curl.multi_setopt(loop->multi, CURLMOPT_MAXCONNECTS, (long)connections);
    return hr_thread_start_detached("headrace-http", run, loop);
}

hr_error *hr_loop_start(int connections, hr_loop **result) {
    hr_loop *loop = malloc(sizeof *loop);
    if (!loop)
        return hr_out_of_memory();
    *loop = (hr_loop){.epoll = -1,
                      .doorbell = -1,
                      .turnstile = PTHREAD_MUTEX_INITIALIZER,
                      .working = PTHREAD_MUTEX_INITIALIZER,
                      .timer = NEVER};
    hr_error *error = open_loop(loop, connections);
    if (!error) {
        *result = loop;
        return NULL;
    }
    if (loop->multi)
        hr_curl.multi_cleanup(loop->multi);
    if (loop->doorbell >= 0)
        close(loop->doorbell);
    if (loop->epoll >= 0)
        close(loop->epoll);
    free(loop);
    return error;
}

void hr_loop_add(hr_loop *loop, hr_transfer *transfer) {
    loop->load++;
    hr_transfer *latest = loop->arrivals;
    do
        transfer->next = latest;
    while (!atomic_compare_exchange_weak(&loop->arrivals, &latest, transfer));
    if (!latest)
        eventfd_write(loop->doorbell, 1);
}

int hr_loop_load(const hr_loop *loop) {
    return loop->load;
}

void hr_loop_hold(hr_loop *loop) {
    pthread_mutex_lock(&loop->turnstile);
    pthread_mutex_lock(&loop->working);
    pthread_mutex_unlock(&loop->turnstile);
}

void hr_loop_resume(hr_loop *loop) {
    pthread_mutex_unlock(&loop->working);
}
