#include "base/workers.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Lives on the stack of the thread that waits for it. */
typedef struct loop {
    struct loop *next;
    uint64_t order;
    hr_task *task;
    void *context;
    int count;
    atomic_int next_index;
    int active_workers;
    bool exhausted; /* every index has been taken, and the loop has left the queue */
    hr_error *error;
    int error_index;
    pthread_cond_t finished;
} loop;

typedef struct worker_thread {
    pthread_t thread;
    bool is_busy;
} worker_thread;

struct hr_workers {
    pthread_mutex_t lock;
    pthread_cond_t work_arrived;
    loop *queue;
    bool stopping;
    int started, numbered;
    worker_thread threads[];
};

int hr_workers_count(const hr_workers *workers) {
    return workers ? workers->started : 1;
}

static void keep_lowest_error(hr_workers *workers, loop *work, int index, hr_error *error) {
    pthread_mutex_lock(&workers->lock);
    if (!work->error || index < work->error_index) {
        hr_error *later = work->error;
        work->error = error;
        work->error_index = index;
        error = later;
    }
    pthread_mutex_unlock(&workers->lock);
    hr_error_free(error);
}

static void take_tasks(hr_workers *workers, loop *work, int worker) {
    for (int index; (index = atomic_fetch_add(&work->next_index, 1)) < work->count;) {
        hr_error *error = work->task(work->context, index, worker);
        if (error)
            keep_lowest_error(workers, work, index, error);
    }
}

static void leave_queue(hr_workers *workers, loop *work) {
    loop **link = &workers->queue;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    work->exhausted = true;
}

static void *serve(void *context) {
    hr_workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    int worker = workers->numbered++;
    while (!workers->stopping) {
        loop *work = workers->queue;
        if (!work) {
            pthread_cond_wait(&workers->work_arrived, &workers->lock);
            continue;
        }
        work->active_workers++;
        workers->threads[worker].is_busy = true;
        pthread_mutex_unlock(&workers->lock);
        take_tasks(workers, work, worker);
        pthread_mutex_lock(&workers->lock);
        workers->threads[worker].is_busy = false;
        if (!work->exhausted)
            leave_queue(workers, work);
        if (--work->active_workers == 0)
            pthread_cond_signal(&work->finished);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static hr_error *run_loop(hr_workers *workers, loop *work, bool takes_part) {
    if (!workers || work->count <= 1) {
        for (int index = 0; index < work->count; index++)
            HR_TRY(work->task(work->context, index, HR_CALLING_THREAD));
        return NULL;
    }
    pthread_cond_init(&work->finished, NULL);
    pthread_mutex_lock(&workers->lock);
    loop **link = &workers->queue;
    while (*link && (*link)->order <= work->order)
        link = &(*link)->next;
    work->next = *link;
    *link = work;
    pthread_mutex_unlock(&workers->lock);
    if (work->count >= workers->started)
        pthread_cond_broadcast(&workers->work_arrived);
    for (int i = takes_part; work->count < workers->started && i < work->count; i++)
        pthread_cond_signal(&workers->work_arrived);
    if (takes_part)
        take_tasks(workers, work, HR_CALLING_THREAD);
    pthread_mutex_lock(&workers->lock);
    if (takes_part && !work->exhausted)
        leave_queue(workers, work);
    while (!work->exhausted || work->active_workers)
        pthread_cond_wait(&work->finished, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_destroy(&work->finished);
    return work->error;
}

hr_error *hr_workers_run(hr_workers *workers, uint64_t order, int count, hr_task *task,
                         void *context) {
    return run_loop(
        workers, &(loop){.order = order, .task = task, .context = context, .count = count}, false);
}

hr_error *hr_workers_share(hr_workers *workers, uint64_t order, int count, hr_task *task,
                           void *context) {
    return run_loop(
        workers, &(loop){.order = order, .task = task, .context = context, .count = count}, true);
}

void hr_workers_visit_idle(hr_workers *workers, void (*visit)(void *, int), void *context) {
    pthread_mutex_lock(&workers->lock);
    for (int i = 0; i < workers->started; i++)
        if (!workers->threads[i].is_busy)
            visit(context, i);
    pthread_mutex_unlock(&workers->lock);
}

static hr_error *start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*run)(void *), void *context) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure ? hr_fail(HR_ERROR_MEMORY, "cannot start a thread (error %d)", failure) : NULL;
}

hr_error *hr_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                          void *context) {
    HR_TRY(start_thread(thread, NULL, run, context));
    pthread_setname_np(*thread, name);
    return NULL;
}

hr_error *hr_thread_start_detached(const char *name, void *(*run)(void *), void *context) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    hr_error *error = start_thread(&thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    if (error)
        return error;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return NULL;
}

hr_error *hr_workers_create(int count, hr_workers **result) {
    hr_workers *workers = calloc(1, sizeof *workers + (size_t)count * sizeof(worker_thread));
    if (!workers)
        return hr_out_of_memory();
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->work_arrived, NULL);
    for (; workers->started < count; workers->started++) {
        hr_error *error = hr_thread_start(&workers->threads[workers->started].thread,
                                          "headrace-work", serve, workers);
        if (error) {
            hr_workers_destroy(workers);
            return error;
        }
    }
    *result = workers;
    return NULL;
}

void hr_workers_destroy(hr_workers *workers) {
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->work_arrived);
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i].thread, NULL);
    pthread_cond_destroy(&workers->work_arrived);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}
