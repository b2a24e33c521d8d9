/* Preloaded, this makes the files whose paths hold FAULTY_PATH slow or faulty, and counts the calls
 * on them. A test sets and reads the variables below through ctypes. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 16 };

atomic_int delay_microseconds;
/* From call number `first_fault` on, every `period`th open or read fails, `faults` times in all. */
atomic_int open_errno, read_errno, first_fault, period = 1, faults;
atomic_int opens, reads, in_flight, most_in_flight;

static atomic_bool is_faulty[MOST_DESCRIPTORS];
static int (*real_openat)(int, const char *, int, ...);
static ssize_t (*real_pread)(int, void *, size_t, off_t);
static const char *faulty_path;

__attribute__((constructor)) static void set_up(void) {
    real_openat = dlsym(RTLD_NEXT, "openat");
    real_pread = dlsym(RTLD_NEXT, "pread");
    faulty_path = getenv("FAULTY_PATH");
}

static bool fails(int number, int cause) {
    int now = ++in_flight;
    most_in_flight = now > most_in_flight ? now : most_in_flight;
    if (delay_microseconds)
        usleep((useconds_t)delay_microseconds);
    in_flight--;
    bool is_due =
        cause && faults > 0 && number >= first_fault && number % period == 0 && faults-- > 0;
    errno = is_due ? cause : errno;
    return is_due;
}

int openat(int directory, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    bool matches = faulty_path && strstr(path, faulty_path);
    if (matches && fails(opens++, open_errno))
        return -1;
    int descriptor = real_openat(directory, path, flags, mode);
    if (descriptor >= 0 && descriptor < MOST_DESCRIPTORS)
        is_faulty[descriptor] = matches;
    return descriptor;
}

/* NOLINTNEXTLINE(*inconsistent-declaration-parameter-name) */
ssize_t pread(int descriptor, void *to, size_t size, off_t offset) {
    bool matches = descriptor >= 0 && descriptor < MOST_DESCRIPTORS && is_faulty[descriptor];
    return matches && fails(reads++, read_errno) ? -1 : real_pread(descriptor, to, size, offset);
}
