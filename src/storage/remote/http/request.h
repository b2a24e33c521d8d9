/* One GET request, with no retries and no redirects. */
#pragma once

#include "base/text.h"
#include "storage/remote/http/reply.h"

typedef enum hr_ending {
    HR_ENDED_WHOLE,
    HR_ENDED_BROKEN,  /* the connection failed, or the receiver wanted no more */
    HR_ENDED_STALLED, /* nothing came for `patience` */
    HR_ENDED_ODDLY,   /* in a way that seldom passes */
    HR_ENDED_FOR_GOOD /* such as with a certificate that cannot be trusted */
} hr_ending;

typedef struct hr_request {
    const char *url;
    const hr_strings *headers;
    const char *authorities; /* a file or a folder of certificates, or NULL for the system's */
    int64_t patience;        /* in nanoseconds */
    bool needs_new_connection;
    /* Gets no bytes once the headers are complete, and then each piece of the body. It returns
     * whether it wants more. It runs on another thread, but only during hr_http_send. */
    bool (*receive)(struct hr_request *request, hr_bytes piece);

    const char *proxy, *unproxied_hosts; /* hr_http_send fills these in */

    /* The results, which start zeroed. The caller frees the reply. */
    hr_reply reply;
    hr_ending ending;
    bool has_connected;
    char cause[384]; /* unless it ended whole */
} hr_request;

/* Waits until the request has ended. A fault of the network is a result, and not an error. */
hr_error *hr_http_send(hr_request *request);
