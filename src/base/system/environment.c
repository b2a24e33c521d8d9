/* The C library changes its array of variables with no lock that we could take. So the pointers in
 * it are only compared and copied, and a copy is used once the array has been seen to hold still.
 */
#include "base/system/environment.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SETTLING_NANOSECONDS = 1000000, MOST_TRIES = 5 };

/* Copies are never freed, since another thread may still be reading one. */
typedef struct copy {
    const struct copy *older;
    size_t count;
    const char *entries[];
} copy;

static char *volatile *live_entries(void) {
    static char *none[] = {NULL};
    char **entries = *(char **volatile *)&environ;
    return entries ? entries : none;
}

static bool is_current(const copy *kept) {
    char *volatile *entries = live_entries();
    for (size_t i = 0; i < kept->count; i++)
        if (entries[i] != kept->entries[i])
            return false;
    return !entries[kept->count] && entries == live_entries();
}

/* NULL if memory ran out. */
static copy *make_copy(void) {
    char *volatile *entries = live_entries();
    size_t count = 0;
    while (entries[count])
        count++;
    copy *made = malloc(sizeof *made + count * sizeof(char *));
    if (!made)
        return NULL;
    made->count = 0;
    while (made->count < count && (made->entries[made->count] = entries[made->count]))
        made->count++;
    return made;
}

/* While the array keeps changing, the last copy serves. NULL if memory ran out for the first. */
static const copy *current_copy(void) {
    static _Atomic(const copy *) latest;
    for (int tries = 0;; tries++) {
        const copy *kept = latest;
        if (kept && (tries >= MOST_TRIES || is_current(kept)))
            return kept;
        copy *made = make_copy();
        if (!made)
            return kept;
        made->older = kept;
        nanosleep(&(struct timespec){0, SETTLING_NANOSECONDS}, NULL);
        if (is_current(made) && atomic_compare_exchange_strong(&latest, &kept, made))
            return made; // NOLINT(*unix.Malloc): `latest` holds it
        free(made);
    }
}

static const char *look_up(const copy *kept, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < kept->count; i++) {
        const char *entry = kept->entries[i];
        if (*entry == *name && strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

const char *hr_first_setting(const char *const *names) {
    for (const copy *kept = current_copy(); kept && *names; names++) {
        const char *value = look_up(kept, *names);
        if (value && *value)
            return value;
    }
    return NULL;
}
