/* The I/O queue: threads that wait for storage, so that the workers need not. The process has one.
 * Its threads start as they are needed, end after a few idle seconds, and are never joined, since a
 * read from a hung file system cannot be interrupted. So a task must own all that it touches. */
#pragma once

#include "base/workers.h"

/* Each class has a limit of its own on the tasks that run at once, which follows from the limit on
 * open files. A task may wait only for tasks of a later class. */
typedef enum hr_io_class {
    HR_IO_SAMPLES,   /* reading one sample, or scanning one archive */
    HR_IO_UNLIMITED, /* work that keeps no file open, and starts at once */
    HR_IO_BLOCKS,    /* reading one block of a stream */
    HR_IO_CLASS_COUNT
} hr_io_class;

typedef struct hr_io_task {
    void (*run)(struct hr_io_task *task); /* may free the task */
    struct hr_io_task *next;
} hr_io_task;

/* Tasks of one class start in the order that they were given. After a failure, it never runs. */
hr_error *hr_io_submit(hr_io_task *task, hr_io_class io_class);

/* As hr_workers_run, but up to 128 at once on the queue's threads. They are cancelled with the
 * caller, and none begins after one has failed. */
hr_error *hr_io_for_each(hr_io_class io_class, int count, hr_task *task, void *context);

/* The process's limit on open files, up to 4,096. */
int hr_descriptor_limit(void);
