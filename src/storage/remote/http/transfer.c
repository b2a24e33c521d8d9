#include "storage/remote/http/transfer.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RECEIVE_BUFFER_BYTES = 128 << 10,
    /* Before 7.62, libcurl had two codes for a failed verification. */
    WRONG_CERTIFICATE = 51,
    UNTRUSTED_CERTIFICATE = 60,
};

hr_transfer *hr_transfer_create(hr_request *request) {
    hr_transfer *transfer = malloc(sizeof *transfer);
    if (transfer)
        *transfer = (hr_transfer){2, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, request};
    return transfer;
}

void hr_transfer_release(hr_transfer *transfer) {
    if (--transfer->owners)
        return;
    pthread_cond_destroy(&transfer->ended);
    pthread_mutex_destroy(&transfer->lock);
    free(transfer);
}

static size_t receive_line(char *data, size_t one, size_t size, void *context) {
    hr_transfer *transfer = context;
    pthread_mutex_lock(&transfer->lock);
    hr_request *request = transfer->request;
    bool goes_on = request != NULL;
    if (request && !request->reply.is_complete) {
        goes_on = hr_reply_add_line(&request->reply, (hr_bytes){(uint8_t *)data, size});
        if (request->reply.is_complete) {
            transfer->last_heard = hr_now();
            goes_on = request->receive(request, (hr_bytes){0});
        }
    }
    pthread_mutex_unlock(&transfer->lock);
    return goes_on ? size : 0;
}

static size_t receive_body(char *data, size_t one, size_t size, void *context) {
    hr_transfer *transfer = context;
    transfer->last_heard = hr_now();
    pthread_mutex_lock(&transfer->lock);
    hr_request *request = transfer->request;
    bool goes_on = size && request && request->reply.is_complete &&
                   request->receive(request, (hr_bytes){(uint8_t *)data, size});
    pthread_mutex_unlock(&transfer->lock);
    return goes_on ? size : 0;
}

/* libcurl's own sockets would stay open in any program that this process starts. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    int descriptor = socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    ((hr_transfer *)context)->socket_errno = descriptor < 0 ? errno : 0;
    return descriptor;
}

/* libcurl 7.87 and later parse a file of certificates once for all connections, but only if they
 * are given no folder as well. */
static bool trust(CURL *handle, const char *authorities) {
    struct stat status;
    if (authorities && stat(authorities, &status) == 0 && S_ISDIR(status.st_mode))
        return !hr_curl.easy_setopt(handle, CURLOPT_CAINFO, NULL) &&
               !hr_curl.easy_setopt(handle, CURLOPT_CAPATH, authorities);
#if LIBCURL_VERSION_NUM >= 0x075400
    char *usual = NULL;
    if (!authorities && !hr_curl.easy_getinfo(handle, CURLINFO_CAINFO, &usual) && usual &&
        access(usual, R_OK) == 0)
        authorities = usual;
#endif
    if (!authorities)
        return true;
    hr_curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
    return !hr_curl.easy_setopt(handle, CURLOPT_CAINFO, authorities);
}

static bool set_options(hr_transfer *transfer, const hr_request *request) {
    CURL *handle = transfer->handle;
    hr_curl.easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    hr_curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->message);
    hr_curl.easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    hr_curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, receive_line);
    hr_curl.easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    hr_curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
    hr_curl.easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    hr_curl.easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    hr_curl.easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transfer);
    hr_curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    hr_curl.easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L); /* a key may hold "/../" */
    hr_curl.easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    hr_curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    hr_curl.easy_setopt(handle, CURLOPT_FRESH_CONNECT, (long)request->needs_new_connection);
    /* HTTP/2 would put many requests on one connection, where one stall holds up all. */
    hr_curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Without this, giving up a request waits for its name to be looked up. */
    hr_curl.easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
    return !hr_curl.easy_setopt(handle, CURLOPT_URL, request->url) &&
           !hr_curl.easy_setopt(handle, CURLOPT_PROXY, request->proxy) &&
           !hr_curl.easy_setopt(handle, CURLOPT_NOPROXY, request->unproxied_hosts) &&
           (strncasecmp(request->url, "https:", 6) != 0 || trust(handle, request->authorities));
}

static bool copy_headers(hr_transfer *transfer, const hr_strings *headers) {
    for (size_t i = 0; i < headers->count; i++) {
        struct curl_slist *all = hr_curl.slist_append(transfer->headers, hr_strings_at(headers, i));
        if (!all)
            return false;
        transfer->headers = all;
    }
    return true;
}

bool hr_transfer_prepare(hr_transfer *transfer) {
    transfer->last_heard = hr_now();
    pthread_mutex_lock(&transfer->lock);
    const hr_request *request = transfer->request;
    bool is_ready = request && (transfer->handle = hr_curl.easy_init()) &&
                    copy_headers(transfer, request->headers) && set_options(transfer, request);
    pthread_mutex_unlock(&transfer->lock);
    return is_ready;
}

bool hr_transfer_is_overdue(hr_transfer *transfer, int64_t now) {
    pthread_mutex_lock(&transfer->lock);
    bool is_overdue =
        !transfer->request || now - transfer->last_heard >= transfer->request->patience;
    pthread_mutex_unlock(&transfer->lock);
    return is_overdue;
}

static hr_ending ending_of(CURLcode code) {
    switch ((int)code) {
    case CURLE_OK:
        return HR_ENDED_WHOLE;
    case CURLE_OPERATION_TIMEDOUT:
        return HR_ENDED_STALLED;
    case WRONG_CERTIFICATE:
    case UNTRUSTED_CERTIFICATE:
    case CURLE_URL_MALFORMAT:
        return HR_ENDED_FOR_GOOD;
    case CURLE_SSL_CACERT_BADFILE: /* also when the process is out of descriptors */
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_OUT_OF_MEMORY:
        return HR_ENDED_ODDLY;
    default:
        return HR_ENDED_BROKEN;
    }
}

static void explain(const hr_transfer *transfer, CURLcode code, hr_request *request) {
    double connect_time = 0;
    long number = 0, sent = 0;
    if (transfer->handle) {
        hr_curl.easy_getinfo(transfer->handle, CURLINFO_CONNECT_TIME, &connect_time);
        hr_curl.easy_getinfo(transfer->handle, CURLINFO_REQUEST_SIZE, &sent);
        hr_curl.easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &number);
    }
    request->has_connected = (connect_time > 0 || sent) && code != CURLE_SSL_CONNECT_ERROR;
    number = transfer->socket_errno ? transfer->socket_errno : number;
    /* A few of libcurl's messages quote a URL, which may hold a password. */
    bool can_quote = *transfer->message && !strpbrk(transfer->message, "@?");
    char buffer[100];
    if (code == CURLE_OPERATION_TIMEDOUT)
        snprintf(request->cause, sizeof request->cause, "the server sent nothing for %.3g s",
                 (double)request->patience / 1e9);
    else
        snprintf(request->cause, sizeof request->cause, "%s%s%s",
                 can_quote ? transfer->message : hr_curl.easy_strerror(code), number ? ": " : "",
                 number ? strerror_r((int)number, buffer, sizeof buffer) : "");
}

void hr_transfer_end(hr_transfer *transfer, CURLcode code) {
    pthread_mutex_lock(&transfer->lock);
    hr_request *request = transfer->request;
    if (request) {
        /* libcurl sees no fault in a connection that closes amid the headers. */
        code = code || request->reply.is_complete ? code : CURLE_PARTIAL_FILE;
        request->ending = ending_of(code);
        if (code)
            explain(transfer, code, request);
        request->has_connected |= request->reply.status != 0;
    }
    transfer->request = NULL;
    pthread_mutex_unlock(&transfer->lock);
    pthread_cond_signal(&transfer->ended);
    hr_curl.easy_cleanup(transfer->handle);
    hr_curl.slist_free_all(transfer->headers);
    hr_transfer_release(transfer);
}
