/* The status and the headers of an HTTP reply. */
#pragma once

#include "base/bytes.h"

/* A length or a size that the reply does not give. */
#define HR_UNKNOWN UINT64_MAX

typedef enum hr_header {
    HR_HEADER_ETAG,
    HR_HEADER_LINKED_ETAG, /* Hugging Face's, of the file that a redirect leads to */
    HR_HEADER_GENERATION,
    HR_HEADER_LAST_MODIFIED,
    HR_HEADER_ENCODING,
    HR_HEADER_LOCATION,
    HR_HEADER_NEXT_PAGE, /* the target of a Link with rel="next" */
    HR_HEADER_REGION,
    HR_HEADER_ERROR_CODE,
    HR_HEADER_COUNT
} hr_header;

/* Starts zeroed. */
typedef struct hr_reply {
    int status;
    bool is_complete;  /* all the headers have come */
    bool is_malformed; /* its lengths cannot be read, or contradict each other */
    bool is_chunked, has_range;
    uint64_t length;            /* of the body, or HR_UNKNOWN */
    uint64_t first, end, total; /* of the range; `end` is past it, and `total` may be HR_UNKNOWN */
    int64_t wait_seconds;       /* how long the server wants to be left alone */
    char *headers[HR_HEADER_COUNT]; /* NULL where absent; they have no control characters */
} hr_reply;

/* Takes the next line of the reply. False if memory ran out. */
bool hr_reply_add_line(hr_reply *reply, hr_bytes line);
/* Leaves it zeroed. */
void hr_reply_free(hr_reply *reply);
