/* Credentials for remote addresses. Without a callback, they come from the environment.
 *
 * docs/storage.md describes addresses, and headrace.h has the rules for errors and ownership. */
#ifndef HEADRACE_STORAGE_H
#define HEADRACE_STORAGE_H

#include <headrace/headrace.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_credentials {
    size_t size;
    const char *key_id, *secret; /* for s3:// */
    const char *token;           /* a session token for s3://, and otherwise a bearer token */
    int64_t expiry;              /* in seconds since 1970, or 0 if they do not expire */
} hr_credentials;

/* Valid during one call of the callback. */
typedef struct hr_credentials_request hr_credentials_request;

/* Finds credentials for `scheme`, which is "s3", "gs" or "hf", and passes them to
 * hr_credentials_give. If it gives none, the environment's are used, or else none at all.
 *
 * It is called at a scheme's first use, shortly before its credentials expire, and after a service
 * refuses them. It runs on a thread of the library, once for all the requests that are waiting. It
 * may block, but must not read that scheme's addresses. The message of its error reaches users. */
typedef hr_error *hr_credentials_callback(void *context, const char *scheme,
                                          hr_credentials_request *request);

HR_API hr_error *hr_credentials_give(hr_credentials_request *request,
                                     const hr_credentials *credentials);

/* Sets the process's callback, or none with NULL, and forgets what the last one gave. A call of
 * that one may still be running, so its `context` must stay valid. */
HR_API void hr_set_credentials_callback(hr_credentials_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
