#include "storage/queue.h"

#include "base/portable.h"
#include "storage/waiting.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>

enum { MOST_SAMPLES = 512, MOST_BLOCKS = 64, MOST_IN_LOOP = 128, IDLE_SECONDS = 3 };

typedef struct assignment {
    hr_io_task *task;
    hr_io_class io_class;
} assignment;

/* Lives on the stack of a thread that has nothing to do. */
typedef struct idler {
    struct idler *next;
    pthread_cond_t assigned;
    assignment work;
} idler;

typedef struct line {
    hr_io_task *first, *last;
    int running;
} line;

static struct queue {
    pthread_mutex_t lock;
    line lines[HR_IO_CLASS_COUNT];
    idler *idlers; /* the latest first, so that the threads that are not needed come to an end */
} queue = {PTHREAD_MUTEX_INITIALIZER};

static int limits[HR_IO_CLASS_COUNT];

int hr_descriptor_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < 4096 ? (int)limit.rlim_cur : 4096;
}

static void forget_threads(void) {
    queue = (struct queue){PTHREAD_MUTEX_INITIALIZER};
}

static void set_up(void) {
    limits[HR_IO_SAMPLES] = hr_clamp(hr_descriptor_limit() * 3 / 8 - 8, 2, MOST_SAMPLES);
    limits[HR_IO_UNLIMITED] = INT_MAX;
    limits[HR_IO_BLOCKS] = hr_clamp(hr_descriptor_limit() / 16, 2, MOST_BLOCKS);
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Gives no task if none came in time. The lock is held. */
static assignment stay_idle(void) {
    idler self = {queue.idlers, PTHREAD_COND_INITIALIZER};
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += IDLE_SECONDS;
    queue.idlers = &self;
    while (!self.work.task &&
           pthread_cond_timedwait(&self.assigned, &queue.lock, &end) != ETIMEDOUT)
        continue;
    idler **link = &queue.idlers;
    while (!self.work.task && *link != &self)
        link = &(*link)->next;
    if (!self.work.task)
        *link = self.next;
    pthread_cond_destroy(&self.assigned);
    return self.work; // NOLINT(*StackAddressEscape): whoever assigns work takes `self` off the list
}

static assignment take_next(hr_io_class finished) {
    line *own = &queue.lines[finished];
    pthread_mutex_lock(&queue.lock);
    assignment work = {own->first, finished};
    if (work.task) {
        own->first = work.task->next;
    } else {
        own->running--;
        work = stay_idle();
    }
    pthread_mutex_unlock(&queue.lock);
    return work;
}

/* A thread's first task is in no line, so its `next` points to the line that it counts towards. */
static void *serve(void *first) {
    hr_io_task *task = first;
    assignment work = {task, (hr_io_class)((line *)task->next - queue.lines)};
    for (; work.task; work = take_next(work.io_class))
        work.task->run(work.task);
    return NULL;
}

/* The lock is held. */
static hr_error *start(assignment work) {
    idler *chosen = queue.idlers;
    if (chosen) {
        queue.idlers = chosen->next;
        chosen->work = work;
        pthread_cond_signal(&chosen->assigned);
    } else {
        work.task->next = (hr_io_task *)&queue.lines[work.io_class];
        HR_TRY(hr_thread_start_detached("headrace-io", serve, work.task));
    }
    queue.lines[work.io_class].running++;
    return NULL;
}

hr_error *hr_io_submit(hr_io_task *task, hr_io_class io_class) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    line *own = &queue.lines[io_class];
    pthread_mutex_lock(&queue.lock);
    bool waits = own->first || own->running >= limits[io_class];
    hr_error *error = waits ? NULL : start((assignment){task, io_class});
    /* Where the process may have no more threads, those that it has do the work. */
    if (waits || (error && own->running && io_class != HR_IO_UNLIMITED)) {
        hr_error_free(error);
        error = NULL;
        task->next = NULL;
        *(own->first ? &own->last->next : &own->first) = task;
        own->last = task;
    }
    pthread_mutex_unlock(&queue.lock);
    return error;
}

typedef struct loop {
    hr_task *task;
    void *context;
    const atomic_bool *is_cancelled;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    int count, next_index, runners, error_index;
    hr_error *error;
} loop;

typedef struct runner {
    hr_io_task base;
    loop *work;
} runner;

static void run_indices(hr_io_task *task) {
    loop *work = ((runner *)task)->work;
    hr_swap_io_scope(&(hr_io_scope){work->is_cancelled});
    pthread_mutex_lock(&work->lock);
    while (work->next_index < work->count && !work->error) {
        int index = work->next_index++;
        pthread_mutex_unlock(&work->lock);
        hr_error *error = work->task(work->context, index, HR_CALLING_THREAD);
        pthread_mutex_lock(&work->lock);
        bool is_lowest = error && (!work->error || index < work->error_index);
        hr_error_free(is_lowest ? work->error : error);
        work->error = is_lowest ? error : work->error;
        work->error_index = is_lowest ? index : work->error_index;
    }
    hr_swap_io_scope(NULL);
    if (--work->runners == 0)
        pthread_cond_signal(&work->finished);
    pthread_mutex_unlock(&work->lock);
}

hr_error *hr_io_for_each(hr_io_class io_class, int count, hr_task *task, void *context) {
    if (count <= 1)
        return hr_workers_run(NULL, 0, count, task, context);
    const hr_io_scope *scope = hr_current_io_scope();
    loop work = {task,
                 context,
                 scope ? scope->is_cancelled : NULL,
                 PTHREAD_MUTEX_INITIALIZER,
                 PTHREAD_COND_INITIALIZER,
                 count};
    runner runners[MOST_IN_LOOP];
    hr_error *error = NULL;
    pthread_mutex_lock(&work.lock);
    for (int i = 0; !error && i < hr_min(count, MOST_IN_LOOP); i++) {
        runners[i] = (runner){{run_indices}, &work};
        work.runners += !(error = hr_io_submit(&runners[i].base, io_class));
    }
    while (work.runners)
        pthread_cond_wait(&work.finished, &work.lock);
    pthread_mutex_unlock(&work.lock);
    if (!error)
        return work.error;
    hr_error_free(work.error);
    return error;
}
