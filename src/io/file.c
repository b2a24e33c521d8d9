#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static hr_error *explain_failed_open(const char *path) {
    int cause = errno;
    struct stat status;
    if (cause == ENOENT && lstat(path, &status) == 0)
        return hr_fail(HR_ERROR_IO, "%s is a link to a file that does not exist", path);
    errno = cause;
    return hr_fail_errno("open", path);
}

static hr_error *read_open_file(int file, const char *path, hr_allocate *allocate, void *context,
                                void **data, size_t *size) {
    struct stat status;
    if (fstat(file, &status))
        return hr_fail_errno("read", path);
    if (!S_ISREG(status.st_mode))
        return hr_fail(HR_ERROR_IO, "%s is not a regular file", path);
    if (status.st_size > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "%s is over the limit of 2 GiB for one file", path);
    *size = (size_t)status.st_size;
    HR_TRY(allocate(context, *size, data));
    for (size_t done = 0; done < *size;) {
        ssize_t count = read(file, (char *)*data + done, *size - done);
        if (count == 0)
            return hr_fail(HR_ERROR_IO, "%s shrank while it was being read", path);
        if (count < 0 && errno != EINTR)
            return hr_fail_errno("read", path);
        done += count > 0 ? (size_t)count : 0;
    }
    return NULL;
}

hr_error *hr_file_read(const char *path, hr_allocate *allocate, void *context, void **data,
                       size_t *size) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return explain_failed_open(path);
    hr_error *error = read_open_file(file, path, allocate, context, data, size);
    close(file);
    return error;
}
