#include "storage/remote/cache/space.h"

#include "base/checksum.h"
#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SHELF_COUNT = 256,
    DISK_BLOCK = 4096,
    KEEP_SECONDS = 3600, /* how long after its last use an entry is safe from other processes */
    REST_SECONDS = 60,   /* between searches of a cache in which nothing could be evicted */
    MILLISECOND = 1000000,
    MOST_WAIT = 100 * MILLISECOND, /* for the locks and the sweeps of one entry */
};

typedef struct ledger {
    const hr_cache_place *place;
    int descriptor;
    int64_t deadline;
    uint64_t shelves[SHELF_COUNT];
} ledger;

/* A file lock belongs to the whole process, so its threads take turns by this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static time_t first_use;
static struct search {
    uint64_t cache; /* tells one folder and limit from another */
    int next_shelf, fruitless_sweeps;
    time_t rests_until;
} search;

static void free_lock(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void set_up(void) {
    first_use = time(NULL);
    pthread_atfork(NULL, NULL, free_lock);
}

void hr_cache_begin_use(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
}

static uint64_t cost_of(uint64_t size) {
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static uint64_t total_of(const ledger *book) {
    uint64_t total = 0;
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
        total += book->shelves[shelf];
    return total;
}

/* Counts a shelf afresh, and removes up to `most` bytes that were last used before `cutoff`. */
static bool sweep(ledger *book, int shelf, time_t cutoff, uint64_t most) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%02x", book->place->root_length, book->place->path, shelf);
    DIR *folder = opendir(path);
    if (!folder && errno != ENOENT)
        return false;
    uint64_t kept = 0, removed = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (strspn(entry->d_name, "0123456789abcdef") != HR_ENTRY_NAME_LENGTH ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bool is_removed = status.st_mtime < cutoff && removed < most &&
                          unlinkat(dirfd(folder), entry->d_name, 0) == 0;
        *(is_removed ? &removed : &kept) += cost_of((uint64_t)status.st_size);
    }
    if (folder)
        closedir(folder);
    book->shelves[shelf] = kept;
    return true;
}

/* Evicting the least recently used entry would give no hits at all when every epoch reads more than
 * fits. So a full cache keeps what this run has used, and takes in nothing more. */
static bool make_room(ledger *book, uint64_t cost) {
    const hr_cache_place *place = book->place;
    hr_bytes root = {(const uint8_t *)place->path, (size_t)place->root_length};
    uint64_t cache = hr_crc32c(root) + place->limit, total;
    time_t now = time(NULL);
    time_t cutoff = first_use < now - KEEP_SECONDS ? first_use : now - KEEP_SECONDS;
    if (search.cache != cache)
        search = (struct search){cache, place->shelf};
    while ((total = total_of(book)) + cost > place->limit) {
        if (now < search.rests_until || hr_now() > book->deadline)
            return false;
        if (total > place->limit) /* the limit has been lowered */
            sweep(book, search.next_shelf, LONG_MAX, total - place->limit);
        else
            sweep(book, search.next_shelf, cutoff, UINT64_MAX);
        search.next_shelf = (search.next_shelf + 1) % SHELF_COUNT;
        search.fruitless_sweeps = total_of(book) < total ? 0 : search.fruitless_sweeps + 1;
        if (search.fruitless_sweeps == SHELF_COUNT)
            search = (struct search){cache, search.next_shelf, 0, now + REST_SECONDS};
    }
    return true;
}

/* Makes any missing folders on the way. Only their owner may read what may be private data. */
static int create(const char *path, int flags) {
    flags |= O_CREAT | O_CLOEXEC | O_NOFOLLOW;
    int descriptor = open(path, flags, 0600);
    if (descriptor >= 0 || errno != ENOENT)
        return descriptor;
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    return open(path, flags, 0600);
}

static bool lock_and_read(ledger *book) {
    while (fcntl(book->descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if ((errno != EAGAIN && errno != EACCES) || hr_now() > book->deadline)
            return false;
        nanosleep(&(struct timespec){0, MILLISECOND / 4}, NULL);
    }
    if (pread(book->descriptor, book->shelves, sizeof book->shelves, 0) == sizeof book->shelves)
        return true;
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
        if (!sweep(book, shelf, 0, 0))
            return false;
    return true;
}

static int claim_in(ledger *book, uint64_t size) {
    const char *path = book->place->path;
    uint64_t *shelf = &book->shelves[book->place->shelf];
    struct stat old;
    if (lstat(path, &old) == 0 && unlink(path) == 0)
        *shelf -= cost_of((uint64_t)old.st_size) < *shelf ? cost_of((uint64_t)old.st_size) : *shelf;
    bool has_room = cost_of(size) <= book->place->limit && make_room(book, cost_of(size));
    *shelf += has_room ? cost_of(size) : 0;
    if (pwrite(book->descriptor, book->shelves, sizeof book->shelves, 0) != sizeof book->shelves ||
        !has_room)
        return -1;
    /* It has its full size before the lock is freed, so that a sweep counts all of it. */
    int descriptor = create(path, O_WRONLY | O_EXCL);
    if (descriptor < 0 || ftruncate(descriptor, (off_t)size) == 0)
        return descriptor;
    close(descriptor);
    unlink(path);
    return -1;
}

int hr_cache_claim(const hr_cache_place *place, uint64_t size) {
    ledger book = {place, -1, hr_now() + MOST_WAIT};
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += MOST_WAIT;
    end = (struct timespec){end.tv_sec + end.tv_nsec / 1000000000, end.tv_nsec % 1000000000};
    if (pthread_mutex_timedlock(&lock, &end) != 0)
        return -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/ledger", place->root_length, place->path);
    book.descriptor = create(path, O_RDWR);
    int descriptor = book.descriptor >= 0 && lock_and_read(&book) ? claim_in(&book, size) : -1;
    if (book.descriptor >= 0)
        close(book.descriptor);
    pthread_mutex_unlock(&lock);
    return descriptor;
}
