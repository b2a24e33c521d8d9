#include "storage/remote/http/url.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define UNRESERVED LETTERS "0123456789-._~"

bool hr_parse_url(const char *text, hr_url *url) {
    bool is_secure = strncasecmp(text, "https://", 8) == 0;
    if (!is_secure && strncasecmp(text, "http://", 7) != 0)
        return false;
    const char *host = strchr(text, '/') + 2, *path = host + strcspn(host, "/?#");
    const char *at = memrchr(host, '@', (size_t)(path - host));
    host = at ? at + 1 : host;
    const char *usual_port = is_secure ? ":443" : ":80";
    size_t length = (size_t)(path - host), port_length = strlen(usual_port);
    if (length >= port_length && memcmp(path - port_length, usual_port, port_length) == 0)
        length -= port_length;
    *url = (hr_url){is_secure, host, (int)length, path};
    return length > 0;
}

bool hr_is_same_origin(const char *first, const char *second) {
    hr_url a, b;
    return hr_parse_url(first, &a) && hr_parse_url(second, &b) && a.is_secure == b.is_secure &&
           a.host_length == b.host_length &&
           strncasecmp(a.host, b.host, (size_t)a.host_length) == 0;
}

void hr_append_encoded(hr_text *url, const char *text, const char *kept) {
    for (;;) {
        const char *end = text;
        while (*end && (strchr(UNRESERVED, *end) || strchr(kept, *end)))
            end++;
        hr_text_append(url, "%.*s", (int)(end - text), text);
        if (!*end)
            return;
        hr_text_append(url, "%%%02X", (unsigned char)*end);
        text = end + 1;
    }
}

void hr_append_url(hr_text *url, const char *text) {
    hr_append_encoded(url, text, "%:/?[]@!$&'()*+,;=");
}

bool hr_percent_decode(char *text, bool plus_is_space) {
    unsigned char *to = (unsigned char *)text;
    for (const char *from = text; *from; from++, to++) {
        unsigned char byte = plus_is_space && *from == '+' ? ' ' : *from;
        if (byte == '%') {
            if (!from[1] || sodium_hex2bin(&byte, 1, from + 1, 2, NULL, NULL, NULL) != 0 || !byte)
                return false;
            from += 2;
        }
        *to = byte;
    }
    *to = 0;
    return true;
}

/* The end of the part of `base` that a relative reference keeps. */
static const char *end_of_kept(const char *base, const hr_url *parts, const char *reference) {
    const char *query = parts->path + strcspn(parts->path, "?");
    if (reference[0] == '/')
        return reference[1] == '/' ? strchr(base, '/') : parts->path;
    if (reference[0] == '?')
        return query;
    const char *slash = memrchr(parts->path, '/', (size_t)(query - parts->path));
    return slash ? slash + 1 : parts->path;
}

/* Takes out the segments "." and "..", which a relative reference may have. */
static void remove_dots(char *path) {
    char *segment = path;
    while (*segment == '/') {
        size_t length = strcspn(segment + 1, "/?");
        char *rest = segment + 1 + length;
        if (length == 0 || length > 2 || strncmp(segment + 1, "..", length) != 0) {
            segment = rest;
            continue;
        }
        if (length == 2 && segment > path)
            segment = memrchr(path, '/', (size_t)(segment - path));
        memmove(segment + (*rest != '/'), rest, strlen(rest) + 1);
    }
}

static void join(const char *base, const hr_url *parts, const char *reference, hr_text *joined) {
    if (reference[strspn(reference, LETTERS "0123456789+-.")] == ':') {
        hr_append_url(joined, reference);
        return;
    }
    const char *end = end_of_kept(base, parts, reference);
    bool is_in_folder = *reference != '/' && *reference != '?';
    hr_text_append(joined, "%.*s%s", (int)(end - base), base,
                   is_in_folder && end == parts->path ? "/" : "");
    hr_append_url(joined, reference);
    if (is_in_folder && !joined->failed)
        remove_dots(joined->data + (parts->path - base));
}

bool hr_resolve_url(const char *base, const char *reference, hr_text *url) {
    hr_url from, to;
    hr_text joined = {0};
    char *unmarked = strndup(reference, strcspn(reference, "#"));
    if (unmarked && hr_parse_url(base, &from))
        join(base, &from, unmarked, &joined);
    bool is_valid = joined.data && !joined.failed && hr_parse_url(joined.data, &to);
    if (is_valid && hr_is_same_origin(base, joined.data))
        hr_text_append(url, "%.*s%s", (int)(from.path - base), base, to.path);
    else if (is_valid)
        hr_text_append(url, "%s", joined.data);
    free(unmarked);
    hr_text_free(&joined);
    return is_valid && !url->failed;
}
