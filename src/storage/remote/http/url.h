/* Taking http(s) URLs apart, and putting text into them. */
#pragma once

#include "base/text.h"

/* These point into the URL. */
typedef struct hr_url {
    bool is_secure;
    const char *host; /* after any user-info, and with its port unless that is the default */
    int host_length;
    const char *path; /* and all that follows it; may be empty */
} hr_url;

/* False unless it is an http:// or https:// URL with a host. */
bool hr_parse_url(const char *text, hr_url *url);
/* Whether both are URLs, with the same scheme, host and port. */
bool hr_is_same_origin(const char *first, const char *second);

/* Percent-encodes all but letters, digits, "-._~" and the characters in `kept`. */
void hr_append_encoded(hr_text *url, const char *text, const char *kept);
/* Appends what is a URL already, and encodes only what none may hold, such as spaces. */
void hr_append_url(hr_text *url, const char *text);
/* Decodes in place. False if an escape is malformed, or stands for a zero byte. */
bool hr_percent_decode(char *text, bool plus_is_space);

/* Appends the URL that `reference`, from a reply to `base`, leads to. False if that is not http(s).
 * Within one origin, it has the very user-info, host and port of `base`. */
bool hr_resolve_url(const char *base, const char *reference, hr_text *url);
