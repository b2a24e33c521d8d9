/* Copying public structs whose first field is their size in the caller's version of the header. */
#pragma once

#include <string.h>

static inline size_t hr_shared_size(const void *theirs, size_t our_size) {
    size_t their_size = *(const size_t *)theirs;
    return their_size < our_size ? their_size : our_size;
}

/* Fields that the caller lacks become zero. */
static inline void hr_read_sized(void *ours, size_t our_size, const void *theirs) {
    memset(ours, 0, our_size);
    memcpy(ours, theirs, hr_shared_size(theirs, our_size));
}

/* Leaves the caller's `size` as it is. */
static inline void hr_write_sized(void *theirs, const void *ours, size_t our_size) {
    size_t size = hr_shared_size(theirs, our_size);
    if (size > sizeof size)
        memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, size - sizeof size);
}
