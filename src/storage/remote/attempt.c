#include "storage/remote/attempt.h"

#include "storage/remote/http/url.h"
#include "storage/remote/notes.h"
#include "storage/remote/services/xml.h"

#include <stdlib.h>

enum { MOST_REDIRECTS = 10, MOST_REFUSAL_BYTES = 16384 };

/* One request of an attempt. */
typedef struct hop {
    hr_request request;
    hr_errand *errand;
    char *linked_etag; /* from an earlier redirect; the final reply takes it over */
    uint8_t *refusal;  /* the start of a body that is not what was asked for */
    size_t refusal_size;
} hop;

static bool is_success(const hr_reply *reply) {
    return reply->is_complete && (reply->status == 200 || reply->status == 206);
}

static bool keep_refusal(hop *own, hr_bytes piece) {
    if (!own->refusal && !(own->refusal = malloc(MOST_REFUSAL_BYTES)))
        return false;
    hr_bytes kept = hr_bytes_at_most(piece, MOST_REFUSAL_BYTES - own->refusal_size);
    memcpy(own->refusal + own->refusal_size, kept.data, kept.size);
    own->refusal_size += kept.size;
    return kept.size == piece.size;
}

static bool receive(hr_request *request, hr_bytes piece) {
    hop *own = (hop *)request;
    hr_reply *reply = &request->reply;
    if (!is_success(reply))
        return !piece.size || keep_refusal(own, piece);
    if (piece.size)
        return own->errand->take(own->errand, piece);
    if (!reply->headers[HR_HEADER_LINKED_ETAG]) {
        reply->headers[HR_HEADER_LINKED_ETAG] = own->linked_etag;
        own->linked_etag = NULL;
    }
    return !reply->is_malformed && own->errand->begin(own->errand, reply);
}

hr_outcome hr_outcome_of_fault(const hr_request *request) {
    return (hr_outcome){request->ending == HR_ENDED_FOR_GOOD ? HR_FETCH_FAILED
                        : request->ending == HR_ENDED_ODDLY  ? HR_FETCH_IS_ODD
                                                             : HR_FETCH_MAY_PASS,
                        hr_fail(HR_ERROR_STORAGE, "%s", request->cause)};
}

static bool is_one_of(const char *code, const char *const *codes) {
    while (*codes && strcmp(code, *codes) != 0)
        codes++;
    return *codes != NULL;
}
#define IS_ONE_OF(code, ...) is_one_of(code, (const char *const[]){__VA_ARGS__, NULL})

static hr_verdict verdict_on(int status, const char *code) {
    if (status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505) ||
        IS_ONE_OF(code, "RequestTimeout", "SlowDown"))
        return HR_FETCH_MAY_PASS;
    if (status == 401 || status == 403 ||
        IS_ONE_OF(code, "ExpiredToken", "TokenRefreshRequired", "InvalidToken"))
        return HR_FETCH_REFUSED;
    return HR_FETCH_FAILED;
}

static hr_outcome explain_refusal(const hr_attempt *attempt, int status, const char *code) {
    const hr_service *service = attempt->errand->target->service;
    bool is_missing =
        status == 404 && !IS_ONE_OF(code, "NoSuchBucket", "RepoNotFound", "RevisionNotFound");
    hr_outcome outcome;
    if (attempt->errand->expects(attempt->errand, status == 404 && !is_missing ? 0 : status, code,
                                 &outcome))
        return outcome;
    bool is_denied = status == 401 || status == 403;
    bool lacks_keys = is_denied && service->authorize && hr_keys_are_empty(attempt->keys);
    const char *meaning = is_missing      ? "there is no such object"
                          : status == 404 ? "there is no such bucket, repository or revision"
                          : lacks_keys    ? "access without credentials is denied"
                          : is_denied     ? "access is denied"
                          : status == 429 ? "the server limits the rate of requests"
                          : status >= 500 ? "the server failed"
                                          : "the server refused the request";
    return (hr_outcome){verdict_on(status, code),
                        hr_fail(is_missing ? HR_ERROR_IO : HR_ERROR_STORAGE, "%s (HTTP %d%s%s)",
                                meaning, status, *code ? " " : "", code)};
}

static hr_outcome failure(hr_error *error) {
    return (hr_outcome){HR_FETCH_FAILED, error};
}

/* A redirect gives the next URL, and no other result. */
static hr_outcome judge(hr_attempt *attempt, hop *own, bool is_at_home, hr_text *next) {
    const hr_request *request = &own->request;
    const hr_reply *reply = &request->reply;
    hr_target *target = own->errand->target;
    if (is_success(reply) && reply->is_malformed)
        return (hr_outcome){HR_FETCH_IS_ODD, hr_fail(HR_ERROR_STORAGE,
                                                     "the reply's Content-Length, Content-Range or "
                                                     "Transfer-Encoding is wrong")};
    if (is_success(reply))
        return own->errand->finish(own->errand, request);
    /* A refusal that was cut short may have lost the code that says what it means. */
    if (!reply->is_complete || (request->ending && own->refusal_size < MOST_REFUSAL_BYTES))
        return hr_outcome_of_fault(request);
    hr_refusal refusal = hr_read_refusal(reply, (hr_bytes){own->refusal, own->refusal_size});
    if (is_at_home && target->service->relocate && target->service->relocate(target, &refusal))
        return (hr_outcome){HR_FETCH_GOES_ON};
    const char *location = reply->headers[HR_HEADER_LOCATION];
    if (reply->status / 100 != 3 || !location)
        return explain_refusal(attempt, reply->status, refusal.code);
    if (hr_resolve_url(request->url, location, next))
        return (hr_outcome){HR_FETCH_GOES_ON};
    return failure(hr_fail(HR_ERROR_STORAGE, "it redirects to an address that is not http(s)"));
}

static hr_error *add_headers(const hr_attempt *attempt, const char *url, bool is_at_home,
                             hr_strings *headers) {
    const hr_target *target = attempt->errand->target;
    HR_TRY(hr_strings_add(headers, "User-Agent: headrace/" HR_VERSION));
    HR_TRY(hr_strings_add(headers, "Accept-Encoding: identity"));
    if (!is_at_home || hr_keys_are_empty(attempt->keys))
        return NULL;
    return target->service->authorize(target, attempt->keys, url, headers);
}

static void note_results(hr_attempt *attempt, const hr_request *request, bool is_first) {
    hr_url url;
    attempt->has_stalled = request->ending == HR_ENDED_STALLED;
    attempt->wait_seconds = request->reply.wait_seconds;
    if (!is_first || !hr_parse_url(request->url, &url))
        return;
    if (request->has_connected)
        hr_note(HR_NOTE_ANSWERED, url.host, (size_t)url.host_length, "");
    else
        attempt->is_host_silent = !hr_recall(HR_NOTE_ANSWERED, url.host, (size_t)url.host_length);
}

/* What an attempt carries from one request to the next. */
typedef struct journey {
    hr_text url;
    hr_strings headers;
    char *linked_etag;
    int redirects;
    bool is_at_home; /* it has never left the service's own scheme, host and port */
} journey;

/* After a redirect, the journey has its next URL. Otherwise it has none. */
static hr_outcome take_hop(hr_attempt *attempt, journey *trip) {
    hop own = {{trip->url.data, &trip->headers, attempt->errand->target->authorities,
                attempt->patience, attempt->needs_new_connection, receive},
               attempt->errand,
               trip->linked_etag};
    hr_text next = {0};
    size_t errands_headers = trip->headers.count;
    hr_error *error = add_headers(attempt, trip->url.data, trip->is_at_home, &trip->headers);
    error = error ? error : hr_http_send(&own.request);
    hr_outcome outcome = error ? failure(error) : judge(attempt, &own, trip->is_at_home, &next);
    note_results(attempt, &own.request, trip->redirects++ == 0);
    trip->headers.count = errands_headers;
    trip->is_at_home &= next.data && !next.failed && hr_is_same_origin(trip->url.data, next.data);
    char **linked_etag = &own.request.reply.headers[HR_HEADER_LINKED_ETAG];
    trip->linked_etag = own.linked_etag ? own.linked_etag : *linked_etag;
    *linked_etag = own.linked_etag ? *linked_etag : NULL;
    hr_text_free(&trip->url);
    trip->url = next;
    hr_reply_free(&own.request.reply);
    free(own.refusal);
    return outcome;
}

hr_outcome hr_try(hr_attempt *attempt) {
    hr_errand *errand = attempt->errand;
    journey trip = {0};
    hr_error *error = errand->describe(errand, &trip.url, &trip.headers);
    error = !error && trip.url.failed ? hr_out_of_memory() : error;
    hr_outcome outcome = error ? failure(error) : (hr_outcome){HR_FETCH_GOES_ON};
    /* A listing's next page may be anywhere. */
    const char *home = errand->target->endpoint;
    trip.is_at_home = !error && (!home || hr_is_same_origin(home, trip.url.data));
    while (outcome.verdict == HR_FETCH_GOES_ON && trip.url.data)
        outcome = trip.redirects > MOST_REDIRECTS
                      ? failure(hr_fail(HR_ERROR_STORAGE, "it redirects too many times"))
                      : take_hop(attempt, &trip);
    hr_text_free(&trip.url);
    hr_strings_free(&trip.headers);
    free(trip.linked_etag);
    return outcome;
}
