#include "storage/remote/services/service.h"

#include "base/portable.h"
#include "storage/remote/http/url.h"
#include "storage/remote/settings.h"

#include <strings.h>

static hr_error *parse_url(const char *rest, hr_target *target) {
    target->key = target->address;
    return hr_parse_url(target->address, &(hr_url){0})
               ? NULL
               : hr_fail(HR_ERROR_STORAGE, "the address has no host");
}

static void locate_url(const hr_target *target, hr_text *url) {
    hr_append_url(url, target->address);
}

static const hr_service https = {"https", .parse = parse_url, .locate_object = locate_url},
                        http = {"http", .parse = parse_url, .locate_object = locate_url};

hr_error *hr_parse_target(const char *address, hr_target *target) {
    static const hr_service *const services[] = {&hr_service_s3, &hr_service_gs, &hr_service_hf,
                                                 &https, &http};
    for (size_t i = 0; i < HR_COUNT_OF(services); i++) {
        size_t length = strlen(services[i]->scheme);
        if (strncasecmp(address, services[i]->scheme, length) != 0 ||
            strncmp(address + length, "://", 3) != 0)
            continue;
        *target = (hr_target){services[i], address,
                              .authorities = HR_SETTING("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
                                                        "SSL_CERT_FILE", "SSL_CERT_DIR")};
        return services[i]->parse(address + length + 3, target);
    }
    return hr_fail(HR_ERROR_STORAGE,
                   "an address must start with s3://, gs://, hf://, https:// or http://");
}

bool hr_is_word(const char *text, size_t length) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
    for (size_t i = 0; i < length; i++)
        if (!memchr(allowed, text[i], sizeof allowed - 1))
            return false;
    return length > 0;
}

hr_error *hr_set_endpoint(hr_target *target, const char *name, const char *endpoint) {
    target->endpoint = endpoint;
    if (endpoint && (!hr_parse_url(endpoint, &(hr_url){0}) || strpbrk(endpoint, "?# \t\r\n")))
        return hr_fail(HR_ERROR_STORAGE, "%s must be a URL such as https://host:9000", name);
    return NULL;
}

void hr_append_endpoint(hr_text *url, const hr_target *target) {
    hr_append_url(url, target->endpoint);
    while (!url->failed && url->data[url->length - 1] == '/')
        url->data[--url->length] = 0;
}

hr_error *hr_parse_bucket(const char *rest, hr_target *target) {
    size_t length = strcspn(rest, "/");
    if (length >= sizeof target->container || !hr_is_word(rest, length) || *rest == '.')
        return hr_fail(HR_ERROR_STORAGE,
                       "the address must start with a bucket's name, of letters, digits and -._");
    memcpy(target->container, rest, length);
    target->key = rest + length + (rest[length] == '/');
    return NULL;
}

void hr_append_listing_query(hr_text *url, const char *prefix, const char *next) {
    hr_text_append(url, "?");
    if (next) {
        hr_text_append(url, "continuation-token=");
        hr_append_encoded(url, next, "");
        hr_text_append(url, "&");
    }
    hr_text_append(url, "encoding-type=url&list-type=2&prefix=");
    hr_append_encoded(url, prefix, "");
}

hr_error *hr_authorize_bearer(const hr_target *target, const hr_keys *keys, const char *url,
                              hr_strings *headers) {
    if (!keys->token)
        return hr_fail(HR_ERROR_STORAGE, "the credentials have no token");
    return hr_strings_add(headers, "Authorization: Bearer %s", keys->token);
}
