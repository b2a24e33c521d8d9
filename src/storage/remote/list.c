#include "base/sizes.h"
#include "storage/address.h"
#include "storage/remote/fetch.h"
#include "storage/remote/remote.h"
#include "storage/waiting.h"

#include <stdlib.h>

enum { MOST_PAGE_BYTES = 64 << 20 };

/* Fetches one page at a time. */
typedef struct lister {
    hr_errand errand;
    hr_text prefix, next;
    uint8_t *body;
    size_t size, capacity;
    hr_page page;
} lister;

static void clear_page(hr_page *page) {
    hr_strings_free(&page->keys);
    hr_text_free(&page->next);
}

static hr_error *describe(hr_errand *errand, hr_text *url, hr_strings *headers) {
    const lister *own = (lister *)errand;
    errand->target->service->locate_page(errand->target, own->prefix.data, own->next.data, url);
    return NULL;
}

static bool begin(hr_errand *errand, const hr_reply *reply) {
    ((lister *)errand)->size = 0;
    return true;
}

static bool take(hr_errand *errand, hr_bytes piece) {
    lister *own = (lister *)errand;
    if (!hr_reserve(&own->body, &own->capacity, own->size + piece.size, 1))
        return false;
    memcpy(own->body + own->size, piece.data, piece.size);
    own->size += piece.size;
    return own->size <= MOST_PAGE_BYTES;
}

static hr_outcome finish(hr_errand *errand, const hr_request *request) {
    lister *own = (lister *)errand;
    if (own->size > MOST_PAGE_BYTES)
        return (hr_outcome){HR_FETCH_FAILED,
                            hr_fail(HR_ERROR_STORAGE, "a page of the listing is over 64 MiB")};
    if (request->ending != HR_ENDED_WHOLE)
        return hr_outcome_of_fault(request);
    hr_error *error = errand->target->service->read_page(
        request->url, &request->reply, (hr_bytes){own->body, own->size}, &own->page);
    if (error)
        clear_page(&own->page);
    return (hr_outcome){error ? HR_FETCH_IS_ODD : HR_FETCH_DONE, error};
}

static bool expects(hr_errand *errand, int status, const char *code, hr_outcome *outcome) {
    const char *empty_code = errand->target->service->empty_code;
    if (status != 404)
        return false;
    if (!((lister *)errand)->next.data && empty_code && strcmp(code, empty_code) == 0)
        *outcome = (hr_outcome){HR_FETCH_DONE};
    else
        *outcome = (hr_outcome){HR_FETCH_FAILED,
                                hr_fail(HR_ERROR_STORAGE, "there is no such listing (HTTP 404%s%s)",
                                        *code ? " " : "", code)};
    return true;
}

static hr_error *add_names(const lister *own, hr_strings *names) {
    for (size_t i = 0; i < own->page.keys.count; i++) {
        const char *key = hr_strings_at(&own->page.keys, i);
        if (strncmp(key, own->prefix.data, own->prefix.length) != 0)
            return hr_fail(HR_ERROR_STORAGE, "the listing has a key from another folder");
        if (key[own->prefix.length])
            HR_TRY(hr_strings_add(names, "%s", key + own->prefix.length));
    }
    return NULL;
}

/* `landmark` is the token of every page whose number is a power of two, which a circle must meet.
 */
static hr_error *read_pages(lister *own, hr_text *landmark, hr_strings *names) {
    for (uint64_t number = 1;; number++) {
        if (own->prefix.failed || landmark->failed)
            return hr_out_of_memory();
        HR_TRY(hr_fetch(&own->errand));
        HR_TRY(add_names(own, names));
        if (!own->page.next.length)
            return NULL;
        hr_text_free(&own->next);
        own->next = own->page.next;
        own->page.next = (hr_text){0};
        clear_page(&own->page);
        if (landmark->data && strcmp(landmark->data, own->next.data) == 0)
            return hr_fail(HR_ERROR_STORAGE, "the pages of the listing go round in a circle");
        if ((number & (number - 1)) == 0) {
            landmark->length = 0;
            hr_text_append(landmark, "%s", own->next.data);
        }
    }
}

static hr_error *list(const char *folder, hr_strings *names) {
    hr_target target;
    HR_TRY(hr_parse_target(folder, &target));
    if (!target.service->locate_page)
        return hr_fail(HR_ERROR_STORAGE,
                       "HTTP has no way to list a folder; name the files instead, "
                       "in a list or with a pattern such as {000..999}");
    lister own = {{&target, describe, begin, take, finish, expects}};
    hr_text landmark = {0};
    bool lacks_slash = *target.key && target.key[strlen(target.key) - 1] != '/';
    hr_text_append(&own.prefix, "%s%s", target.key, lacks_slash ? "/" : "");
    hr_error *error = read_pages(&own, &landmark, names);
    hr_text_free(&landmark);
    hr_text_free(&own.prefix);
    hr_text_free(&own.next);
    clear_page(&own.page);
    free(own.body);
    return error;
}

hr_error *hr_remote_list(const char *folder, hr_strings *names) {
    HR_TRY(hr_before_blocking());
    char shown[PATH_MAX];
    hr_error *error = list(folder, names);
    return error ? hr_error_within(error, "cannot list %s", hr_shown_address(folder, shown)) : NULL;
}
