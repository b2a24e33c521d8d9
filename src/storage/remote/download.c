#include "storage/remote/download.h"

#include "base/sizes.h"
#include "storage/remote/fetch.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

/* Reading this much past the range costs less than a new connection. */
enum { MOST_TO_DRAIN = 65536 };
#define CHANGED "the object changed while it was in use: "

typedef enum request_form {
    ASK_RANGE,
    ASK_FIRST_BYTE, /* for the version alone. A presigned URL does not allow HEAD */
    ASK_WHOLE,
} request_form;

typedef struct download {
    hr_errand errand;
    uint64_t offset, size;
    uint64_t total; /* the object's size, or HR_UNKNOWN */
    bool has_tag;   /* a reply, or the caller, has given it; it may still be empty */
    char tag[sizeof((hr_file_version *)0)->tag];
    uint8_t *data; /* it grows, unless the caller gave it */
    size_t received, capacity;
    request_form form;

    /* About the current reply. */
    uint64_t position, end; /* in the object: of its next byte, and past its last or HR_UNKNOWN */
    size_t received_before;
    bool is_rejected;
    hr_outcome rejection;
} download;

hr_error *hr_fail_over_limit(void) {
    return hr_fail(HR_ERROR_DATA, "its size is over the limit of 2 GiB");
}

static uint64_t wanted(const download *own) {
    return hr_bytes_in_range(own->total, own->offset, own->size);
}

static request_form choose_form(const download *own) {
    bool wants_all = own->offset == 0 && own->received == 0 && own->size > HR_MAX_RECORD_BYTES;
    return own->total == 0 || wants_all  ? ASK_WHOLE
           : wanted(own) > own->received ? ASK_RANGE
                                         : ASK_FIRST_BYTE;
}

static hr_error *describe(hr_errand *errand, hr_text *url, hr_strings *headers) {
    const download *own = (download *)errand;
    const hr_service *service = errand->target->service;
    service->locate_object(errand->target, url);
    /* Only a strong ETag starts with a quote. */
    if (*own->tag == '"' && !service->has_linked_etags)
        HR_TRY(hr_strings_add(headers, "If-Match: %s", own->tag));
    if (own->form == ASK_RANGE)
        return hr_strings_add(headers, "Range: bytes=%" PRIu64 "-%" PRIu64,
                              own->offset + own->received, own->offset + wanted(own) - 1);
    return own->form == ASK_FIRST_BYTE ? hr_strings_add(headers, "Range: bytes=0-0") : NULL;
}

/* Ends the reply early, and takes back its bytes. */
static bool reject(download *own, hr_verdict verdict, hr_error *error) {
    own->is_rejected = true;
    own->rejection = (hr_outcome){verdict, error};
    own->received = own->received_before;
    return false;
}

/* The best sign of the version. One that is too long to keep becomes its hash. */
static void read_tag(const download *own, const hr_reply *reply, char tag[sizeof own->tag]) {
    const char *text = own->errand.target->service->has_linked_etags
                           ? reply->headers[HR_HEADER_LINKED_ETAG]
                           : NULL;
    text = text ? text : reply->headers[HR_HEADER_ETAG];
    text = text && strcmp(text, "\"\"") != 0 ? text : reply->headers[HR_HEADER_GENERATION];
    text = text ? text : reply->headers[HR_HEADER_LAST_MODIFIED];
    if (snprintf(tag, sizeof own->tag, "%s", text ? text : "") < (int)sizeof own->tag || !text)
        return;
    uint8_t digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const uint8_t *)text, strlen(text));
    sodium_bin2hex(tag, sizeof own->tag, digest, sizeof digest);
}

/* A server may call the same ETag weak in one reply and strong in another. */
static const char *without_weakness(const char *tag) {
    return strncmp(tag, "W/", 2) == 0 ? tag + 2 : tag;
}

static bool pin_tag(download *own, const hr_reply *reply) {
    char tag[sizeof own->tag];
    read_tag(own, reply, tag);
    if (own->has_tag && strcmp(without_weakness(tag), without_weakness(own->tag)) != 0)
        return reject(own, HR_FETCH_FAILED,
                      hr_fail(HR_ERROR_STORAGE, CHANGED "its version was %s and is now %s",
                              *own->tag ? own->tag : "not given", *tag ? tag : "not given"));
    memcpy(own->tag, tag, sizeof tag);
    return own->has_tag = true;
}

static bool pin_size(download *own, uint64_t total) {
    if (own->total != HR_UNKNOWN && total != own->total)
        return reject(own, HR_FETCH_FAILED,
                      hr_fail(HR_ERROR_STORAGE,
                              CHANGED "it had %" PRIu64 " bytes and now has %" PRIu64, own->total,
                              total));
    own->total = total;
    return true;
}

static bool make_room(download *own, uint64_t bytes) {
    if (bytes > HR_MAX_RECORD_BYTES)
        return reject(own, HR_FETCH_FAILED, hr_fail_over_limit());
    return bytes <= own->capacity || hr_reserve(&own->data, &own->capacity, bytes, 1) ||
           reject(own, HR_FETCH_FAILED, hr_out_of_memory());
}

/* Whether the reply has the stored bytes, from a usable place, and with an end that can be told. */
static bool check_framing(download *own, const hr_reply *reply) {
    if (reply->headers[HR_HEADER_ENCODING] && !own->errand.target->service->keeps_encoding)
        return reject(own, HR_FETCH_FAILED,
                      hr_fail(HR_ERROR_STORAGE, "the server sends it with a Content-Encoding, "
                                                "though it was asked for the plain bytes"));
    if (own->position > (own->form == ASK_RANGE ? own->offset + own->received : 0))
        return reject(
            own, HR_FETCH_IS_ODD,
            hr_fail(HR_ERROR_STORAGE, "the server sends another range than was asked for"));
    if (own->total != HR_UNKNOWN)
        return true;
    /* A reply to a range that does not give the object's size might be only a part of it. */
    if (reply->has_range ? reply->total == HR_UNKNOWN : own->form != ASK_WHOLE) {
        own->form = ASK_WHOLE;
        return reject(own, HR_FETCH_GOES_ON, NULL);
    }
    if (own->end == HR_UNKNOWN && !reply->is_chunked)
        return reject(own, HR_FETCH_FAILED,
                      hr_fail(HR_ERROR_STORAGE,
                              "the server gives neither a length nor chunks, so a "
                              "reply that is cut short would pass for a whole one"));
    return true;
}

static bool begin(hr_errand *errand, const hr_reply *reply) {
    download *own = (download *)errand;
    uint64_t total = reply->has_range ? reply->total : reply->length;
    own->position = reply->has_range ? reply->first : 0;
    own->end = reply->has_range ? reply->end : reply->length;
    own->received_before = own->received;
    own->is_rejected = false;
    return check_framing(own, reply) && pin_tag(own, reply) &&
           (total == HR_UNKNOWN || (pin_size(own, total) && make_room(own, wanted(own))));
}

static bool reject_length(download *own) {
    return reject(own, HR_FETCH_IS_ODD,
                  hr_fail(HR_ERROR_STORAGE, "the reply is not as long as its Content-Range says"));
}

static bool take(hr_errand *errand, hr_bytes piece) {
    download *own = (download *)errand;
    uint64_t start = own->position, next = own->offset + own->received;
    own->position += piece.size;
    if (own->position > own->end)
        return reject_length(own);
    if (own->position > own->total)
        return reject(own, HR_FETCH_FAILED, hr_fail(HR_ERROR_STORAGE, CHANGED "it has grown"));
    if (start <= next)
        piece = hr_bytes_at_most(hr_bytes_after(piece, next - start), wanted(own) - own->received);
    if (start <= next && piece.size) {
        if (!make_room(own, own->received + piece.size))
            return false;
        memcpy(own->data + own->received, piece.data, piece.size);
        own->received += piece.size;
    }
    uint64_t last_needed = wanted(own) ? own->offset + wanted(own) : 0;
    return own->total == HR_UNKNOWN || own->position <= last_needed + MOST_TO_DRAIN;
}

static hr_outcome finish(hr_errand *errand, const hr_request *request) {
    download *own = (download *)errand;
    bool is_whole = request->ending == HR_ENDED_WHOLE, is_cut = !is_whole;
    if (is_whole && !own->is_rejected && own->position != own->end) {
        if (request->reply.is_chunked && request->reply.has_range)
            reject_length(own);
        else if (request->reply.is_chunked)
            pin_size(own, own->position);
        else
            is_cut = true; /* only the closing of the connection marked its end */
    }
    if (own->is_rejected)
        return own->rejection;
    if (own->total != HR_UNKNOWN && own->received == wanted(own))
        return (hr_outcome){HR_FETCH_DONE};
    errand->progress = own->received > errand->progress ? own->received : errand->progress;
    /* Without a tag, nothing would show that the rest is of the same version. */
    if (is_cut && !*own->tag)
        own->received = 0;
    own->form = choose_form(own);
    if (!is_cut)
        return (hr_outcome){HR_FETCH_GOES_ON};
    return is_whole ? (hr_outcome){HR_FETCH_MAY_PASS,
                                   hr_fail(HR_ERROR_STORAGE, "the reply was cut short")}
                    : hr_outcome_of_fault(request);
}

static bool expects(hr_errand *errand, int status, const char *code, hr_outcome *outcome) {
    download *own = (download *)errand;
    /* The range starts past the end. If even the first byte does, the object is empty. */
    if (status == 416 && own->total == HR_UNKNOWN && own->form != ASK_WHOLE) {
        own->form = own->form == ASK_RANGE && own->offset ? ASK_FIRST_BYTE : ASK_WHOLE;
        *outcome = (hr_outcome){HR_FETCH_GOES_ON};
        return true;
    }
    const char *change = status == 404   ? "it is gone"
                         : status == 412 ? "it has another ETag"
                         : status == 416 ? "it has become shorter"
                                         : NULL;
    if (!change || !own->has_tag)
        return false;
    *outcome = (hr_outcome){HR_FETCH_FAILED, hr_fail(HR_ERROR_STORAGE, CHANGED "%s (HTTP %d%s%s)",
                                                     change, status, *code ? " " : "", code)};
    return true;
}

static download plan(hr_target *target, uint64_t total, uint64_t offset, uint64_t size) {
    /* One byte over the limit is enough to tell, and keeps the sums here from overflowing. */
    uint64_t most = (uint64_t)HR_MAX_RECORD_BYTES + 1, furthest = INT64_MAX / 2;
    download own = {{target, describe, begin, take, finish, expects},
                    offset < furthest ? offset : furthest,
                    size < most ? size : most,
                    total};
    own.form = choose_form(&own);
    return own;
}

hr_error *hr_download_into(hr_target *target, const hr_file_version *version, uint64_t offset,
                           uint64_t size, void *to) {
    download own = plan(target, version->size, offset, size);
    own.has_tag = true;
    memcpy(own.tag, version->tag, sizeof own.tag);
    own.data = to;
    own.capacity = wanted(&own);
    return hr_fetch(&own.errand);
}

hr_error *hr_download_new(hr_target *target, hr_file_version *version, uint64_t offset,
                          uint64_t size, hr_bytes *bytes) {
    download own = plan(target, HR_UNKNOWN, offset, size);
    hr_error *error = hr_fetch(&own.errand);
    if (error) {
        free(own.data);
        return error;
    }
    *version = (hr_file_version){true, own.total};
    snprintf(version->tag, sizeof version->tag, "%s", own.tag);
    *bytes = (hr_bytes){own.data, own.received};
    return NULL;
}

hr_error *hr_download_version(hr_target *target, hr_file_version *version) {
    hr_bytes none = {0};
    hr_error *error = hr_download_new(target, version, 0, 0, &none);
    free((void *)none.data);
    return error;
}
