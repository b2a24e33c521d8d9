#include "base/secrets.h"

#include "base/portable.h"

#include <string.h>
#include <strings.h>

/* Just past the next "http://" or "https://", or NULL. */
static char *find_host(const char *text) {
    for (char *at = strstr(text, "://"); at; at = strstr(at + 1, "://"))
        if ((at - text >= 4 && strncasecmp(at - 4, "http", 4) == 0) ||
            (at - text >= 5 && strncasecmp(at - 5, "https", 5) == 0))
            return at + strlen("://");
    return NULL;
}

static const char *find_end_of_user(const char *host) {
    return memrchr(host, '@', strcspn(host, "/? \n"));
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
        if (!query || (next && next < query) || (stop && stop < query))
            continue;
        size_t length = strcspn(query, " \n");
        cut(query, query + length - (query[length] && strchr(":,;", query[length - 1])));
    }
}

bool hr_has_secret(const char *text) {
    static const char *const words[] = {"sig",  "token",  "key", "credential",
                                        "auth", "secret", "pass"};
    const char *host = find_host(text), *query = host ? strchr(host, '?') : NULL;
    for (size_t i = 0; query && i < HR_COUNT_OF(words); i++)
        if (strcasestr(query, words[i]))
            return true;
    return host && find_end_of_user(host);
}
