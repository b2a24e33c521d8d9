/* Keeping the cache within its limit, for all the processes that share it.
 *
 * Entries lie in 256 folders, the shelves. A ledger beside them holds the bytes on each shelf, and
 * changes only under a file lock, which the kernel frees if its holder is killed. An entry is
 * counted before it is made, so the ledger can only be too high, and a sweep puts that right. */
#pragma once

#include <limits.h>
#include <stdint.h>

enum { HR_ENTRY_NAME_LENGTH = 64 };

/* The path is the cache's own folder, a shelf's two hex digits, and the entry's name. */
typedef struct hr_cache_place {
    char path[PATH_MAX];
    int root_length, shelf;
    uint64_t limit;
} hr_cache_place;

/* Puts a file of `size` zeros in the place of any that is there, and returns its descriptor. Gives
 * -1 if there is no room, or anything fails. */
int hr_cache_claim(const hr_cache_place *place, uint64_t size);
/* Entries that are used after the first call of this are never evicted by this process. */
void hr_cache_begin_use(void);
