/* Ranges, versions, cancellation and credentials, against a server on loopback in this process. */
#include "base/clock.h"
#include "base/portable.h"
#include "base/workers.h"
#include "storage/queue.h"
#include "storage/remote/http/url.h"
#include "storage/remote/remote.h"
#include "storage/remote/services/service.h"
#include "storage/remote/services/signature.h"
#include "storage/waiting.h"
#include "support.h"

#include <headrace/storage.h>

#include <ftw.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

enum { SIZE = 200000, MILLISECOND = 1000000 };
#define WHOLE ((uint64_t)HR_MAX_RECORD_BYTES + 1)

static uint8_t *object;
static int port;
static atomic_int object_size, edition, requests, bytes_sent, valid_token, tokens_given, lifetime;

/* The server. Each word in a request's path gives the reply a quirk. */

typedef struct answer {
    const char *request;
    int status, first, end;
    bool has_range;
} answer;

static bool has(const answer *reply, const char *quirk) {
    return memmem(reply->request, strcspn(reply->request, "\r"), quirk, strlen(quirk));
}

static long number_after(const char *request, const char *start, long otherwise) {
    const char *found = request ? strstr(request, start) : NULL;
    return found ? strtol(found + strlen(start), NULL, 10) : otherwise;
}

static answer decide(const char *request) {
    answer reply = {request, 200, 0, object_size};
    const char *range = has(&reply, "ignores") ? NULL : strstr(request, "Range: bytes=");
    long first = number_after(range, "=", 0), end = number_after(range, "-", 0) + 1;
    if (has(&reply, "private") && number_after(request, "Bearer ", 0) < valid_token)
        return (answer){request, 401};
    if (!has(&reply, "careless") && number_after(request, "If-Match: \"", edition) != edition)
        return (answer){request, 412};
    if (!range)
        return reply;
    if (first >= object_size)
        return (answer){request, 416};
    end = has(&reply, "stingy") && end > first + 30000 ? first + 30000 : end;
    first += has(&reply, "late") - (has(&reply, "early") ? first % 1000 : 0);
    return (answer){request, has(&reply, "plain") ? 200 : 206, (int)first,
                    end < object_size ? (int)end : object_size, !has(&reply, "unmarked")};
}

/* Returns whether the connection stays open. */
static bool respond(int connection, const answer *reply) {
    int size = reply->end - reply->first + has(reply, "overlong") - has(reply, "short");
    hr_text head = {0};
    hr_text_append(&head, "HTTP/1.1 %d X\r\nETag: \"%d\"\r\n", reply->status, edition);
    if (reply->has_range)
        hr_text_append(&head,
                       has(reply, "sizeless") ? "Content-Range: bytes %d-%d/*\r\n"
                                              : "Content-Range: bytes %d-%d/%d\r\n",
                       reply->first, reply->end - 1, object_size);
    bool is_chunked = size && has(reply, "chunked");
    hr_text_append(&head,
                   is_chunked ? "Transfer-Encoding: chunked\r\n\r\n%x\r\n"
                              : "Content-Length: %d\r\n\r\n",
                   size);
    int sent = has(reply, "cuts") ? hr_min(size, 60000) : size;
    bytes_sent += sent;
    bool is_open = write(connection, head.data, head.length) > 0 &&
                   write(connection, object + reply->first, (size_t)sent) == size &&
                   (!is_chunked || write(connection, "\r\n0\r\n\r\n", 7) > 0);
    hr_text_free(&head);
    return is_open;
}

static void *serve(void *context) {
    int connection = *(int *)context;
    free(context);
    char request[4096];
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (ssize_t size; (size = read(connection, request, sizeof request - 1)) > 0;) {
        request[size] = 0;
        requests++;
        answer reply = decide(request);
        if (!has(&reply, "silent") && !respond(connection, &reply))
            break;
    }
    close(connection);
    return NULL;
}

static void *accept_all(void *listener) {
    for (;;) {
        int accepted = accept(*(int *)listener, NULL, NULL), *connection = malloc(sizeof(int));
        *connection = accepted;
        hr_error_free(hr_thread_start_detached("server", serve, connection));
    }
    return NULL;
}

static int start_server(void **state) {
    static int listener;
    static char *no_variables[] = {NULL};
    environ = no_variables; /* no proxy and no credentials of this machine */
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1024), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    port = ntohs(address.sin_port);
    char endpoint[64];
    snprintf(endpoint, sizeof endpoint, "http://127.0.0.1:%d", port);
    setenv("HEADRACE_GCS_ENDPOINT_URL", endpoint, true);
    setenv("HEADRACE_STORAGE_TIMEOUT", "10", true);
    object = noise(SIZE + 1);
    assert_ok(hr_thread_start_detached("server", accept_all, &listener));
    return 0;
}

static int reset(void **state) {
    object_size = SIZE;
    edition = 1;
    requests = bytes_sent = valid_token = tokens_given = lifetime = 0;
    hr_set_credentials_callback(NULL, NULL);
    return 0;
}

/* The client. */

static hr_error *allocate_once(const void *context, size_t bytes, void **data) {
    void **kept = (void **)context;
    if (*kept)
        return hr_fail(HR_ERROR_ARGUMENT, "it allocated twice");
    *data = *kept = malloc(bytes);
    return NULL;
}

/* It fails if the bytes are wrong. */
static hr_error *fetch(const char *quirks, hr_file_version *version, uint64_t offset,
                       uint64_t size) {
    char address[128];
    snprintf(address, sizeof address, "gs://bucket/%s", quirks);
    void *memory = NULL;
    hr_bytes bytes, all = {object, (size_t)object_size};
    hr_bytes right = hr_bytes_at_most(hr_bytes_after(all, offset), size);
    hr_file_version fresh = {0};
    version = version ? version : &fresh;
    hr_error *error = hr_remote_read(address, version, offset, size,
                                     (hr_allocator){allocate_once, &memory}, &bytes);
    if (!error && (bytes.size != right.size || !hr_bytes_start_with(bytes, right) ||
                   !version->is_known || version->size != all.size))
        error = hr_fail(HR_ERROR_ARGUMENT, "%s gave wrong bytes", quirks);
    free(memory);
    return error;
}

static void every_range_is_right_from_every_kind_of_server(void **state) {
    const char *servers[] = {"correct",         "plain",  "ignores",  "chunked",
                             "ignores-chunked", "stingy", "sizeless", "early"};
    const uint64_t ranges[][2] = {{0, WHOLE},      {0, 0},    {0, 1},         {1500, 70000},
                                  {0, 8 << 20},    {SIZE, 5}, {SIZE - 1, 9},  {SIZE + 9, 5},
                                  {7, UINT64_MAX}, {9, 0},    {UINT64_MAX, 2}};
    for (int size = SIZE; size >= 0; size -= SIZE) {
        object_size = size;
        for (size_t i = 0; i < HR_COUNT_OF(servers); i++) {
            for (size_t j = 0; j < HR_COUNT_OF(ranges); j++) {
                hr_file_version version = {0};
                assert_ok(fetch(servers[i], &version, ranges[j][0], ranges[j][1]));
                assert_ok(fetch(servers[i], &version, ranges[j][0], ranges[j][1]));
            }
        }
    }
}

static void a_read_costs_one_request(void **state) {
    hr_file_version version = {0};
    assert_ok(fetch("correct", NULL, 0, WHOLE));
    assert_ok(fetch("correct", &version, 0, 1000));
    assert_ok(fetch("correct", &version, 1000, 8 << 20));
    assert_int_equal(requests, 3);
    assert_int_equal(bytes_sent, 2 * SIZE);
}

static void a_cut_reply_is_resumed_at_its_offset(void **state) {
    assert_ok(fetch("cuts", NULL, 0, WHOLE));
    assert_ok(fetch("cuts-plain", NULL, 1000, SIZE));
    assert_int_equal(bytes_sent, 2 * SIZE - 1000);
    assert_ok(fetch("cuts-chunked", NULL, 0, WHOLE));
}

static void a_wrong_range_is_never_taken(void **state) {
    assert_fails(fetch("late", NULL, 10, 100), HR_ERROR_STORAGE, "another range");
    assert_fails(fetch("overlong", NULL, 10, 100), HR_ERROR_STORAGE, "Content-Range");
    assert_fails(fetch("overlong-chunked", NULL, 10, 100), HR_ERROR_STORAGE, "Content-Range");
    assert_fails(fetch("short-chunked", NULL, 10, 100), HR_ERROR_STORAGE, "Content-Range");
    assert_fails(fetch("unmarked", NULL, 10, 100), HR_ERROR_STORAGE, "Content-Range");
    assert_ok(fetch("unmarked-plain", NULL, 10, 100));
}

static void a_changed_object_is_an_error(void **state) {
    hr_file_version version = {0};
    assert_ok(fetch("correct", &version, 0, 0));
    edition = 2;
    assert_fails(fetch("correct", &version, 5, 5), HR_ERROR_STORAGE, "another ETag (HTTP 412)");
    assert_fails(fetch("careless", &version, 5, 5), HR_ERROR_STORAGE, "was \"1\" and is now \"2\"");
    assert_fails(fetch("careless", &version, 0, 0), HR_ERROR_STORAGE, "changed");
    edition = 1;
    object_size = 1000;
    assert_fails(fetch("correct", &version, 5, 5), HR_ERROR_STORAGE, "now has 1000");
    assert_fails(fetch("correct", &version, 5000, 5), HR_ERROR_STORAGE, "shorter");
    assert_fails(fetch("ignores-chunked", &version, 5, 5), HR_ERROR_STORAGE, "now has 1000");
}

static void too_much_is_refused_without_a_request(void **state) {
    hr_file_version version = {true, 3 * WHOLE};
    assert_fails(fetch("correct", &version, 5, WHOLE), HR_ERROR_DATA, "over the limit of 2 GiB");
    assert_int_equal(requests, 0);
}

static hr_error *fetch_some(void *quirks, int index, int worker) {
    return fetch(quirks, NULL, (uint64_t)index * 100, 70000);
}

static void many_threads_read_at_once(void **state) {
    assert_ok(hr_io_for_each(HR_IO_SAMPLES, 600, fetch_some, "correct"));
    assert_int_equal(requests, 600);
    assert_ok(hr_io_for_each(HR_IO_SAMPLES, 100, fetch_some, "cuts"));
}

static atomic_bool is_cancelled;
static _Atomic int64_t cancel_time;

static void *cancel_soon(void *unused) {
    hr_error_free(hr_pause(150 * MILLISECOND));
    cancel_time = hr_now();
    is_cancelled = true;
    return NULL;
}

static void assert_cancellable(const char *quirks) {
    is_cancelled = false;
    hr_swap_io_scope(&(hr_io_scope){&is_cancelled});
    assert_ok(hr_thread_start_detached("canceller", cancel_soon, NULL));
    hr_error *error = hr_io_for_each(HR_IO_SAMPLES, 20, fetch_some, (void *)quirks);
    hr_swap_io_scope(NULL);
    assert_fails(error, HR_ERROR_STORAGE, "cancelled");
    /* It takes 0.1 s at most on an idle machine, and a stalled request would take 2 s. */
    assert_in_range(hr_now() - cancel_time, 0, 1000 * MILLISECOND);
}

static void a_cancelled_read_comes_back(void **state) {
    assert_cancellable("silent");
    assert_ok(fetch("correct", NULL, 0, WHOLE));
}

static void a_thread_that_must_not_block_sends_nothing(void **state) {
    hr_swap_io_scope(&(hr_io_scope){.must_not_block = true});
    hr_error *error = fetch("correct", NULL, 0, WHOLE);
    hr_swap_io_scope(NULL);
    assert_fails(error, HR_ERROR_WOULD_BLOCK, "");
    assert_int_equal(requests, 0);
}

/* The context, if any, is a flag that keeps it waiting. */
static hr_error *give_token(void *is_held, const char *scheme, hr_credentials_request *request) {
    do
        hr_error_free(hr_pause(20 * MILLISECOND));
    while (is_held && *(atomic_bool *)is_held);
    char token[16];
    snprintf(token, sizeof token, "%d", ++tokens_given);
    hr_credentials given = {sizeof given, .token = token,
                            .expiry = lifetime ? time(NULL) + lifetime : 0};
    return hr_credentials_give(request, &given);
}

static void a_refused_token_is_renewed_once_for_all_threads(void **state) {
    hr_set_credentials_callback(give_token, NULL);
    for (valid_token = 1; valid_token <= 3; valid_token++) {
        assert_ok(hr_io_for_each(HR_IO_SAMPLES, 100, fetch_some, "private"));
        assert_int_equal(tokens_given, valid_token);
    }
    valid_token = 1000;
    assert_fails(fetch("private", NULL, 0, 1), HR_ERROR_STORAGE, "denied (HTTP 401)");
}

static void a_token_is_renewed_before_it_expires(void **state) {
    lifetime = 4;
    hr_set_credentials_callback(give_token, NULL);
    time_t start = time(NULL);
    while (tokens_given < 2 && time(NULL) < start + lifetime) {
        assert_ok(fetch("private", NULL, 0, 1));
        assert_ok(hr_pause(50 * MILLISECOND));
    }
    assert_int_equal(tokens_given, 2);
}

static void a_slow_callback_does_not_hold_up_cancellation(void **state) {
    static atomic_bool is_held = true;
    hr_set_credentials_callback(give_token, &is_held);
    assert_cancellable("private");
    is_held = false;
    assert_ok(fetch("private", NULL, 0, 1));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

static void cached_ranges_of_a_known_version_need_no_request(void **state) {
    char folder[] = P_tmpdir "/cache-XXXXXX";
    setenv("HEADRACE_CACHE_DIR", mkdtemp(folder), true);
    hr_file_version version = {0}, next = {0};
    for (int i = 0; i < 3 * 4; i++)
        assert_ok(fetch("correct", &version, (uint64_t)(i % 2) * 500, 1000 + i / 2 % 2));
    assert_int_equal(requests, 4);
    edition = 2;
    bytes_sent = 0;
    assert_ok(fetch("correct", &next, 0, 1000));
    assert_int_equal(bytes_sent, 1 + 1000);
    assert_fails(fetch("correct", &version, 0, 1000), HR_ERROR_STORAGE, "changed");
    assert_ok(hr_io_for_each(HR_IO_SAMPLES, 100, fetch_some, "correct"));
    unsetenv("HEADRACE_CACHE_DIR");
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* These send nothing. */

static void assert_located(const char *address, const char *expected) {
    hr_target target;
    hr_text url = {0};
    assert_ok(hr_parse_target(address, &target));
    target.service->locate_object(&target, &url);
    assert_string_equal(url.data, expected);
    hr_text_free(&url);
}

static void addresses_lead_to_the_services_own_hosts(void **state) {
    assert_located("s3://data/a b+c", "https://data.s3.us-east-1.amazonaws.com/a%20b%2Bc");
    assert_located("s3://my.data/a", "https://s3.us-east-1.amazonaws.com/my.data/a");
    assert_located("hf://datasets/o/n@refs/pr/1/a/b",
                   "https://huggingface.co/datasets/o/n/resolve/refs%2Fpr%2F1/a/b");
    assert_located("https://host/a b%20\r\n?x=1", "https://host/a%20b%20%0D%0A?x=1");
}

static void references_are_resolved(void **state) {
    const char *cases[][2] = {
        {"/x?y", "http://u:p@h/x?y"},       {"x#z", "http://u:p@h/a/b/x"},
        {"../x", "http://u:p@h/a/x"},       {"../../../x/.", "http://u:p@h/x/"},
        {"?y", "http://u:p@h/a/b/c?y"},     {"HTTP://o@H:80/x", "http://u:p@h/x"},
        {"//other/x", "http://other/x"},    {"https://h/x", "https://h/x"},
        {"http://h:81/x", "http://h:81/x"}, {"file:///etc", ""}};
    for (size_t i = 0; i < HR_COUNT_OF(cases); i++) {
        hr_text url = {0};
        bool is_valid = hr_resolve_url("http://u:p@h/a/b/c?q=/", cases[i][0], &url);
        assert_string_equal(is_valid ? url.data : "", cases[i][1]);
        hr_text_free(&url);
    }
}

static void the_signature_is_that_of_amazons_example(void **state) {
    hr_keys keys = {"example", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    hr_strings headers = {0};
    assert_ok(hr_sign(&keys, "us-east-1",
                      "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J", 1369353600,
                      &headers));
    assert_string_equal(strrchr(hr_strings_at(&headers, headers.count - 1), '='),
                        "=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    hr_strings_free(&headers);
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_thread_that_must_not_block_sends_nothing),
        TEST(too_much_is_refused_without_a_request),
        TEST(a_read_costs_one_request),
        TEST(cached_ranges_of_a_known_version_need_no_request),
        TEST(a_cut_reply_is_resumed_at_its_offset),
        TEST(many_threads_read_at_once),
        TEST(every_range_is_right_from_every_kind_of_server),
        TEST(a_wrong_range_is_never_taken),
        TEST(a_changed_object_is_an_error),
        TEST(a_cancelled_read_comes_back),
        TEST(a_refused_token_is_renewed_once_for_all_threads),
        TEST(a_slow_callback_does_not_hold_up_cancellation),
        TEST(a_token_is_renewed_before_it_expires),
        TEST(addresses_lead_to_the_services_own_hosts),
        TEST(references_are_resolved),
        TEST(the_signature_is_that_of_amazons_example),
    };
    return cmocka_run_group_tests(tests, start_server, NULL);
}
