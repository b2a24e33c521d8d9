/* What the process has learned about hosts and buckets. Notes take no lock, so they survive fork.
 */
#pragma once

#include <stddef.h>

typedef enum hr_topic {
    HR_NOTE_ANSWERED, /* about a host that has taken a connection; its text is empty */
    HR_NOTE_REGION,   /* about a bucket */
} hr_topic;

/* The latest note, which lasts as long as the process, or NULL. */
const char *hr_recall(hr_topic topic, const char *subject, size_t length);
/* Does nothing if memory has run out. */
void hr_note(hr_topic topic, const char *subject, size_t length, const char *text);
