/* A request as libcurl runs it. Its caller and an event loop each own it, so a cancelled caller
 * leaves at once, and the loop clears up later. Only the loop calls libcurl. */
#pragma once

#include "storage/remote/http/libcurl.h"
#include "storage/remote/http/request.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct hr_transfer {
    atomic_int owners;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    hr_request *request; /* under the lock; NULL once it has ended or its caller has left */

    /* The rest is the loop's. */
    struct hr_transfer *next, **link; /* `link` is the pointer that points to this one */
    CURL *handle;
    struct curl_slist *headers;
    int64_t last_heard;
    int socket_errno;
    char message[CURL_ERROR_SIZE];
} hr_transfer;

/* It has two owners. NULL if memory ran out. */
hr_transfer *hr_transfer_create(hr_request *request);
void hr_transfer_release(hr_transfer *transfer);

/* Makes the handle. False if memory ran out, or the caller has left. */
bool hr_transfer_prepare(hr_transfer *transfer);
/* Whether it has stalled, or its caller has left. */
bool hr_transfer_is_overdue(hr_transfer *transfer, int64_t now);
/* Gives the caller its results, frees the handle, and releases the loop's share. */
void hr_transfer_end(hr_transfer *transfer, CURLcode code);
