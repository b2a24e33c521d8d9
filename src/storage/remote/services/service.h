/* What differs between S3, Google Cloud Storage, Hugging Face and plain HTTP. */
#pragma once

#include "base/text.h"
#include "storage/remote/http/reply.h"
#include "storage/remote/keys.h"

enum { HR_MAX_WORD = 64 };

/* An address, taken apart. */
typedef struct hr_target {
    const struct hr_service *service;
    const char *address;
    const char *endpoint;     /* a URL; NULL for Amazon's own, and for plain HTTP */
    const char *authorities;  /* as in hr_request */
    char container[256];      /* a bucket, or OWNER/NAME */
    char revision[256];       /* Hugging Face's */
    char region[HR_MAX_WORD]; /* S3's */
    const char *key;          /* the rest of the address */
} hr_target;

/* What a service says when it refuses a request. Each is empty, or a word that is safe to show. */
typedef struct hr_refusal {
    char code[HR_MAX_WORD], region[HR_MAX_WORD];
} hr_refusal;

/* One page of a listing. Starts zeroed. */
typedef struct hr_page {
    hr_strings keys;
    hr_text next; /* what asks for the next page; empty on the last */
} hr_page;

typedef struct hr_service {
    const char *scheme;
    bool keeps_encoding;    /* Content-Encoding only describes the bytes that were stored */
    bool has_linked_etags;  /* the version comes with a redirect, so If-Match cannot name it */
    const char *empty_code; /* the error code for listing a folder that has no objects */
    /* `rest` follows "://". */
    hr_error *(*parse)(const char *rest, hr_target *target);
    void (*locate_object)(const hr_target *target, hr_text *url);

    /* The rest are NULL for plain HTTP. `prefix` is empty or ends in a slash, and `next` is NULL
     * for the first page. */
    void (*locate_page)(const hr_target *target, const char *prefix, const char *next,
                        hr_text *url);
    hr_error *(*read_page)(const char *url, const hr_reply *reply, hr_bytes body, hr_page *page);
    /* Reads the environment's credentials, if it has any. */
    hr_error *(*find_keys)(hr_keys *keys);
    hr_error *(*authorize)(const hr_target *target, const hr_keys *keys, const char *url,
                           hr_strings *headers);
    /* Optional. Whether the refusal names a better place to ask, which the target then has. */
    bool (*relocate)(hr_target *target, const hr_refusal *refusal);
} hr_service;

extern const hr_service hr_service_s3, hr_service_gs, hr_service_hf;

/* The target points into the address. */
hr_error *hr_parse_target(const char *address, hr_target *target);

/* What the services share. */

/* Whether the text is not empty, and has only letters, digits and "-._". */
bool hr_is_word(const char *text, size_t length);
/* `endpoint`, which may be NULL, came from the variable `name`. */
hr_error *hr_set_endpoint(hr_target *target, const char *name, const char *endpoint);
/* Without a slash at its end. */
void hr_append_endpoint(hr_text *url, const hr_target *target);
/* Reads BUCKET/KEY. */
hr_error *hr_parse_bucket(const char *rest, hr_target *target);
/* The query of ListObjectsV2, sorted and encoded as a signature needs it. */
void hr_append_listing_query(hr_text *url, const char *prefix, const char *next);
hr_error *hr_authorize_bearer(const hr_target *target, const hr_keys *keys, const char *url,
                              hr_strings *headers);
