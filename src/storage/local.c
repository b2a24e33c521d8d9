#include "storage/local.h"

#include "base/clock.h"
#include "base/portable.h"
#include "storage/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The pauses double from 5 ms to 640 ms, so these come to 2.5 seconds and to a minute. Linux gives
 * the holder of a lease 45 seconds to let go. */
enum {
    MOST_RETRIES = 10,
    MOST_RETRIES_WHILE_BUSY = 100,
    FIRST_PAUSE = 5000000,
    MOST_DOUBLINGS = 7
};

/* In nanoseconds. A call that is quicker than this, and 1 more for every 2 bytes, has not waited.
 */
enum { QUICK_CALL = 100000, LONG_CALL = 1000000 };
enum { WATCHED_CALLS = 8 };

/* Tells a call that waits for storage from one that has lost its core. That takes system calls, so
 * a thread does it only for a few calls after a slow one. */
typedef struct stopwatch {
    int64_t start;
    long sleeps, page_faults; /* of the thread so far */
} stopwatch;

static _Thread_local int calls_to_watch;

static void read_usage(stopwatch *watch) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    watch->sleeps = usage.ru_nvcsw;
    watch->page_faults = usage.ru_minflt;
}

static stopwatch start_watch(void) {
    stopwatch watch = {0};
    if (calls_to_watch)
        read_usage(&watch);
    watch.start = hr_now();
    return watch;
}

/* A page fault may sleep too, and some sandboxes count no sleeps at all. Then only a call that is
 * far slower than copying counts. */
static bool has_waited(const stopwatch *before, int64_t time, size_t bytes) {
    stopwatch after;
    read_usage(&after);
    bool has_slept = after.sleeps != before->sleeps,
         is_long = time > LONG_CALL + 10 * (int64_t)bytes;
    return after.sleeps ? has_slept && (after.page_faults == before->page_faults || is_long)
                        : is_long;
}

static void stop_watch(const stopwatch *watch, size_t bytes) {
    int64_t time = hr_now() - watch->start;
    bool is_slow = time > QUICK_CALL + (int64_t)bytes / 2;
    if (is_slow && calls_to_watch && has_waited(watch, time, bytes))
        hr_note_waiting(time);
    calls_to_watch = is_slow ? WATCHED_CALLS : hr_max(calls_to_watch - 1, 0);
}

static bool is_path_at_fault(int cause) {
    static const int causes[] = {ENOENT, ENOTDIR, EACCES,    EPERM,        ELOOP, EISDIR,
                                 ENXIO,  EINVAL,  EOVERFLOW, ENAMETOOLONG, EBADF, EILSEQ};
    for (size_t i = 0; i < HR_COUNT_OF(causes); i++)
        if (cause == causes[i])
            return true;
    return false;
}

hr_error *hr_fail_local(const char *action, const char *path) {
    int cause = errno;
    hr_error *error = hr_fail_errno(action, path);
    if (hr_error_kind_of(error) == HR_ERROR_IO && !is_path_at_fault(cause))
        error = hr_error_as(HR_ERROR_STORAGE, error);
    errno = cause;
    return error;
}

bool hr_should_retry(hr_retries *retries, hr_error **error) {
    int cause = errno;
    hr_error_kind kind = *error ? hr_error_kind_of(*error) : HR_ERROR_IO;
    bool may_pass = (kind == HR_ERROR_STORAGE && cause) ||
                    (kind == HR_ERROR_MEMORY && (cause == EMFILE || cause == ENFILE));
    bool is_busy = cause == EAGAIN || cause == EINTR;
    if (!may_pass || retries->count >= (is_busy ? MOST_RETRIES_WHILE_BUSY : MOST_RETRIES))
        return false;
    hr_error_free(*error);
    int64_t pause = (int64_t)FIRST_PAUSE << hr_min(retries->count++, MOST_DOUBLINGS);
    return !(*error = hr_pause(cause == EINTR ? 0 : pause));
}

/* What a local file keeps in its version's tag. */
typedef struct identity {
    struct timespec modified;
    uint64_t inode;
} identity;

bool hr_local_has_same_time(const hr_file_version *a, const hr_file_version *b) {
    return memcmp(a->tag, b->tag, offsetof(identity, inode)) == 0;
}

static hr_error *explain_failed_open(int directory, const char *path) {
    int cause = errno;
    struct stat status;
    if (cause == ENOENT && fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return hr_fail(HR_ERROR_IO, "%s is a link to a file that does not exist", path);
    errno = cause;
    return hr_fail_local("open", path);
}

static hr_error *open_descriptor(const hr_file *file, int *descriptor) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    *descriptor = openat(file->directory, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *descriptor < 0 ? explain_failed_open(file->directory, file->path) : NULL;
}

static void close_keeping_errno(int descriptor) {
    int cause = errno;
    close(descriptor);
    errno = cause;
}

static hr_error *open_once(hr_file *file) {
    int descriptor;
    struct stat status;
    HR_TRY(open_descriptor(file, &descriptor));
    hr_error *error = fstat(descriptor, &status) ? hr_fail_local("read", file->path) : NULL;
    if (!error && !S_ISREG(status.st_mode))
        error = hr_fail(HR_ERROR_IO, "%s is not a regular file", file->path);
    if (error) {
        close_keeping_errno(descriptor);
        return error;
    }
    file->descriptor = descriptor;
    file->version.is_known = true;
    file->version.size = file->size = (uint64_t)status.st_size;
    memcpy(file->version.tag, &(identity){status.st_mtim, status.st_ino}, sizeof(identity));
    return NULL;
}

hr_error *hr_local_open(hr_file *file) {
    hr_retries retries = {0};
    hr_error *error;
    stopwatch watch = start_watch();
    do
        error = open_once(file);
    while (hr_should_retry(&retries, &error));
    stop_watch(&watch, 0);
    return error;
}

/* FUSE may number a file anew each time that it is opened. */
static bool has_lasting_inodes(int descriptor) {
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && system.f_type != 0x65735546 /* FUSE */;
}

static hr_error *check_version(const hr_file *file, int descriptor) {
    struct stat now;
    identity then;
    if (fstat(descriptor, &now))
        return hr_fail_local("read", file->path);
    memcpy(&then, file->version.tag, sizeof then);
    if ((uint64_t)now.st_size == file->version.size && now.st_mtim.tv_sec == then.modified.tv_sec &&
        now.st_mtim.tv_nsec == then.modified.tv_nsec &&
        (now.st_ino == then.inode || !has_lasting_inodes(descriptor)))
        return NULL;
    hr_error *error = hr_fail_changed(file->path);
    errno = 0; /* it is no use trying again */
    return error;
}

static hr_error *read_from(const hr_file *file, int descriptor, uint64_t offset, char *to,
                           size_t size) {
    ssize_t count = 1;
    for (; size && count > 0; to += count, offset += (uint64_t)count, size -= (size_t)count)
        if ((count = pread(descriptor, to, size, (off_t)offset)) < 0)
            return hr_fail_local("read", file->path);
    /* Afterwards, so that a change during the read is seen too. */
    if (file->is_watched || descriptor != file->descriptor)
        HR_TRY(check_version(file, descriptor));
    return size ? hr_fail(HR_ERROR_IO, "%s was truncated while it was being read", file->path)
                : NULL;
}

/* After a fault the descriptor may be stale for good, so a retry comes here too. */
static hr_error *open_and_read(const hr_file *file, uint64_t offset, void *to, size_t size) {
    int descriptor;
    hr_error *error = open_descriptor(file, &descriptor);
    if (error && hr_error_kind_of(error) == HR_ERROR_IO) { /* it was there before */
        error = hr_error_as(HR_ERROR_STORAGE, error);
        errno = ESTALE;
    }
    HR_TRY(error);
    error = read_from(file, descriptor, offset, to, size);
    close_keeping_errno(descriptor);
    return error;
}

hr_error *hr_local_read(const hr_file *file, uint64_t offset, void *to, size_t size) {
    hr_retries retries = {0};
    hr_error *error;
    stopwatch watch = start_watch();
    do
        error = file->descriptor < 0 || retries.count % 2
                    ? open_and_read(file, offset, to, size)
                    : read_from(file, file->descriptor, offset, to, size);
    while (hr_should_retry(&retries, &error));
    stop_watch(&watch, size);
    return error;
}

hr_error *hr_duplicate_directory(int directory, int *copy) {
    *copy = directory < 0 ? directory : fcntl(directory, F_DUPFD_CLOEXEC, 0);
    return *copy >= 0 || directory < 0 ? NULL : hr_fail_errno("open", "the working directory");
}
