#include "base/secrets.h"

#include "base/portable.h"

#include <string.h>
#include <strings.h>

/* Just past the next "://", or NULL. */
static char *find_host(const char *text) {
    char *at = strstr(text, "://");
    return at ? at + strlen("://") : NULL;
}

/* Only on the web does a question mark start a query. */
static bool is_on_web(const char *text, const char *host) {
    return (host - text >= 7 && strncasecmp(host - 7, "http", 4) == 0) ||
           (host - text >= 8 && strncasecmp(host - 8, "https", 5) == 0);
}

/* A secret key may hold slashes. A colon that starts no port shows that one has begun. */
static const char *find_end_of_user(const char *host) {
    size_t length = strcspn(host, "/? \n");
    const char *end = memrchr(host, '@', length), *colon = memchr(host, ':', length);
    bool has_password =
        colon && *host != '[' && colon + 1 + strspn(colon + 1, "0123456789:,") < host + length;
    return end || !has_password ? end : memchr(host, '@', strcspn(host, " \n"));
}

static void cut(char *begin, const char *end) {
    memmove(begin, end, strlen(end) + 1);
}

void hr_hide_secrets(char *text) {
    for (char *host = text; (host = find_host(host));) {
        const char *end_of_user = find_end_of_user(host);
        if (end_of_user)
            cut(host, end_of_user + 1);
        /* A path may hold spaces, but a colon and a space end the address in any message. */
        char *query = strchr(host, '?'), *next = find_host(host), *stop = strstr(host, ": ");
        if (!query || !is_on_web(text, host) || (next && next < query) || (stop && stop < query))
            continue;
        size_t length = strcspn(query, " \n");
        cut(query, query + length - (query[length] && strchr(":,;", query[length - 1])));
    }
}

bool hr_has_secret(const char *text) {
    static const char *const words[] = {"sig",  "token",  "key", "credential",
                                        "auth", "secret", "pass"};
    const char *host = find_host(text),
               *query = host && is_on_web(text, host) ? strchr(host, '?') : NULL;
    for (size_t i = 0; query && i < HR_COUNT_OF(words); i++)
        if (strcasestr(query, words[i]))
            return true;
    return host && find_end_of_user(host);
}
