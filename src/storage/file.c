#include "storage/file.h"

#include "storage/sniff.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static hr_error *explain_failed_open(int directory, const char *path) {
    int cause = errno;
    struct stat status;
    if (cause == ENOENT && fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return hr_fail(HR_ERROR_IO, "%s is a link to a file that does not exist", path);
    errno = cause;
    return hr_fail_errno("open", path);
}

hr_error *hr_file_open(const char *path, hr_file *file) {
    return hr_file_open_at(AT_FDCWD, path, file);
}

hr_error *hr_file_open_at(int directory, const char *path, hr_file *file) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    *file = (hr_file){path, openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0)
        return explain_failed_open(directory, path);
    struct stat status;
    hr_error *error = NULL;
    if (fstat(file->descriptor, &status))
        error = hr_fail_errno("read", path);
    else if (!S_ISREG(status.st_mode))
        error = hr_fail(HR_ERROR_IO, "%s is not a regular file", path);
    else
        file->size = (uint64_t)status.st_size;
    if (error)
        hr_file_close(file);
    return error;
}

void hr_file_close(const hr_file *file) {
    close(file->descriptor);
}

hr_error *hr_file_check_range(const hr_file *file, uint64_t offset, uint64_t size) {
    if (offset > file->size || size > file->size - offset)
        return hr_fail(HR_ERROR_DATA,
                       "%s is truncated: it has %" PRIu64 " bytes, but should have %" PRIu64
                       " more from byte %" PRIu64,
                       file->path, file->size, size, offset);
    if (size > HR_MAX_RECORD_BYTES)
        return hr_fail(HR_ERROR_DATA,
                       "%s: %" PRIu64 " bytes are over the limit of 2 GiB for one file or record",
                       file->path, size);
    return NULL;
}

hr_error *hr_file_read(const hr_file *file, uint64_t offset, void *to, size_t size) {
    HR_TRY(hr_file_check_range(file, offset, size));
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(file->descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return hr_fail(HR_ERROR_IO, "%s was truncated while it was being read", file->path);
        if (count < 0 && errno != EINTR)
            return hr_fail_errno("read", file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return NULL;
}

hr_error *hr_file_explain_format(const hr_file *file, const char *expected) {
    uint8_t start[256];
    hr_bytes bytes = hr_bytes_at_most((hr_bytes){start, sizeof start}, file->size);
    HR_TRY(hr_file_read(file, 0, start, bytes.size));
    return hr_error_within(hr_explain_wrong_format(bytes, expected), "%s", file->path);
}

hr_error *hr_file_load(const hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator,
                       void **data) {
    HR_TRY(hr_file_check_range(file, offset, size));
    HR_TRY(allocator.allocate(allocator.context, size, data));
    return hr_file_read(file, offset, *data, size);
}
