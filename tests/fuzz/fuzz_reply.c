/* The headers of a reply, the URLs in them, and addresses. */
#include "input.h"

#include "storage/remote/http/url.h"
#include "storage/remote/services/service.h"

#define BASE "https://user:password@host/a/b?query"

static void check_reference(const char *reference) {
    hr_text url = {0};
    if (reference && hr_resolve_url(BASE, reference, &url)) {
        assert_null(strpbrk(url.data, " \r\n#\\"));
        if (hr_is_same_origin(BASE, url.data))
            assert_memory_equal(url.data, BASE, strlen("https://user:password@host"));
        else if (!strstr(reference, "password"))
            assert_null(strstr(url.data, "password"));
    }
    hr_text_free(&url);
}

/* This only builds the URL, and sends nothing. */
static void check_address(const char *address) {
    hr_target target;
    hr_text url = {0};
    if (address && succeeds(hr_parse_target(address, &target))) {
        target.service->locate_object(&target, &url);
        assert_null(strpbrk(url.data, " \r\n#\\"));
    }
    hr_text_free(&url);
}

void fuzz(hr_bytes input) {
    hr_reply reply = {0};
    while (input.size) {
        const uint8_t *end = memchr(input.data, '\n', input.size);
        size_t size = end ? (size_t)(end + 1 - input.data) : input.size;
        assert_true(hr_reply_add_line(&reply, hr_bytes_at_most(input, size)));
        input = hr_bytes_after(input, size);
    }
    if (reply.is_complete && !reply.is_malformed && reply.has_range) {
        assert_true(reply.first < reply.end && reply.end <= reply.total);
        assert_true(reply.length == HR_UNKNOWN || reply.length == reply.end - reply.first);
    }
    assert_true(reply.wait_seconds >= 0);
    for (int i = 0; i < HR_HEADER_COUNT; i++)
        assert_true(!reply.headers[i] || !strpbrk(reply.headers[i], "\r\n"));
    check_reference(reply.headers[HR_HEADER_LOCATION]);
    check_reference(reply.headers[HR_HEADER_NEXT_PAGE]);
    check_address(reply.headers[HR_HEADER_LOCATION]);
    hr_reply_free(&reply);
}
