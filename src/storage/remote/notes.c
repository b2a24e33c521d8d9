#include "storage/remote/notes.h"

#include "base/checksum.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CHAIN_COUNT = 256 };

typedef struct note {
    const struct note *next;
    hr_topic topic;
    size_t length;
    char subject[]; /* followed by the text */
} note;

static _Atomic(const note *) *chain_of(const char *subject, size_t length) {
    static _Atomic(const note *) chains[CHAIN_COUNT];
    return &chains[hr_crc32c((hr_bytes){(const uint8_t *)subject, length}) % CHAIN_COUNT];
}

const char *hr_recall(hr_topic topic, const char *subject, size_t length) {
    for (const note *each = *chain_of(subject, length); each; each = each->next)
        if (each->topic == topic && each->length == length &&
            memcmp(each->subject, subject, length) == 0)
            return each->subject + length;
    return NULL;
}

void hr_note(hr_topic topic, const char *subject, size_t length, const char *text) {
    const char *known = hr_recall(topic, subject, length);
    size_t text_size = strlen(text) + 1;
    note *added =
        known && strcmp(known, text) == 0 ? NULL : malloc(sizeof *added + length + text_size);
    if (!added)
        return;
    _Atomic(const note *) *chain = chain_of(subject, length);
    *added = (note){*chain, topic, length};
    memcpy(added->subject, subject, length);
    memcpy(added->subject + length, text, text_size);
    while (!atomic_compare_exchange_weak(chain, &added->next, added))
        continue;
} // NOLINT(*unix.Malloc): the chain holds it
