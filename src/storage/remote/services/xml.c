#include "storage/remote/services/xml.h"

#include "storage/remote/http/url.h"

#include <expat.h>
#include <limits.h>

/* Gets each element's text, by its path, such as "/Error/Code". */
typedef hr_error *visitor(void *context, const char *path, const char *text);

typedef struct walk {
    XML_Parser parser;
    visitor *visit;
    void *context;
    hr_text path, text;
    hr_error *error;
} walk;

static void stop(walk *own, hr_error *error) {
    own->error = error;
    XML_StopParser(own->parser, XML_FALSE);
}

static void begin_element(void *context, const char *name, const char **attributes) {
    walk *own = context;
    hr_text_append(&own->path, "/%s", name);
    own->text.length = 0;
}

static void add_text(void *context, const char *text, int length) {
    hr_text_append(&((walk *)context)->text, "%.*s", length, text);
}

static void end_element(void *context, const char *name) {
    walk *own = context;
    if (own->error)
        return;
    hr_error *error =
        own->path.failed || own->text.failed
            ? hr_out_of_memory()
            : own->visit(own->context, own->path.data, own->text.length ? own->text.data : "");
    if (error) {
        stop(own, error);
        return;
    }
    own->path.length -= strlen(name) + 1;
    own->path.data[own->path.length] = 0;
    own->text.length = 0;
}

/* A document type could define entities that grow without bound. */
static void refuse_type(void *context, const char *name, const char *system, const char *public,
                        int has_subset) {
    stop(context, hr_fail(HR_ERROR_STORAGE, "the reply is not a listing"));
}

static hr_error *walk_xml(hr_bytes body, visitor *visit, void *context) {
    walk own = {XML_ParserCreate(NULL), visit, context};
    if (!own.parser)
        return hr_out_of_memory();
    XML_SetUserData(own.parser, &own);
    XML_SetElementHandler(own.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(own.parser, add_text);
    XML_SetStartDoctypeDeclHandler(own.parser, refuse_type);
    int size = (int)hr_bytes_at_most(body, INT_MAX).size;
    if (XML_Parse(own.parser, (const char *)body.data, size, true) != XML_STATUS_OK && !own.error)
        own.error = hr_fail(HR_ERROR_STORAGE, "the listing is not valid XML: %s",
                            XML_ErrorString(XML_GetErrorCode(own.parser)));
    XML_ParserFree(own.parser);
    hr_text_free(&own.path);
    hr_text_free(&own.text);
    return own.error;
}

typedef struct listing {
    hr_page *page;
    bool is_listing, is_truncated, is_encoded;
} listing;

static hr_error *visit_listing(void *context, const char *path, const char *text) {
    listing *own = context;
    if (strcmp(path, "/ListBucketResult/Contents/Key") == 0)
        return hr_strings_add(&own->page->keys, "%s", text);
    if (strcmp(path, "/ListBucketResult/NextContinuationToken") == 0)
        hr_text_append(&own->page->next, "%s", text);
    else if (strcmp(path, "/ListBucketResult/IsTruncated") == 0)
        own->is_truncated = strcmp(text, "false") != 0;
    else if (strcmp(path, "/ListBucketResult/EncodingType") == 0)
        own->is_encoded = strcmp(text, "url") == 0;
    else if (strcmp(path, "/ListBucketResult") == 0)
        own->is_listing = true;
    return own->page->next.failed ? hr_out_of_memory() : NULL;
}

hr_error *hr_read_xml_page(const char *url, const hr_reply *reply, hr_bytes body, hr_page *page) {
    listing own = {page};
    HR_TRY(walk_xml(body, visit_listing, &own));
    if (!own.is_listing)
        return hr_fail(HR_ERROR_STORAGE, "the reply is not a listing");
    if (own.is_truncated && !page->next.length)
        return hr_fail(HR_ERROR_STORAGE, "the listing breaks off without a continuation token");
    for (size_t i = 0; own.is_encoded && i < page->keys.count; i++)
        if (!hr_percent_decode(page->keys.text.data + page->keys.starts[i], true))
            return hr_fail(HR_ERROR_STORAGE, "a key in the listing is wrongly encoded");
    return NULL;
}

static void keep_word(char word[HR_MAX_WORD], const char *text) {
    size_t length = text ? strlen(text) : 0;
    if (length && length < HR_MAX_WORD && hr_is_word(text, length))
        memcpy(word, text, length + 1);
}

/* The other elements are left alone, since they may quote the request's credentials. */
static hr_error *visit_refusal(void *context, const char *path, const char *text) {
    hr_refusal *refusal = context;
    if (strcmp(path, "/Error/Code") == 0)
        keep_word(refusal->code, text);
    else if (strcmp(path, "/Error/Region") == 0)
        keep_word(refusal->region, text);
    return NULL;
}

hr_refusal hr_read_refusal(const hr_reply *reply, hr_bytes body) {
    hr_refusal refusal = {0};
    hr_error_free(walk_xml(body, visit_refusal, &refusal));
    keep_word(refusal.code, reply->headers[HR_HEADER_ERROR_CODE]);
    keep_word(refusal.region, reply->headers[HR_HEADER_REGION]);
    return refusal;
}
