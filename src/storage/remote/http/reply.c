#include "storage/remote/http/reply.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

static const char *const names[HR_HEADER_COUNT] = {
    [HR_HEADER_ETAG] = "etag",
    [HR_HEADER_LINKED_ETAG] = "x-linked-etag",
    [HR_HEADER_GENERATION] = "x-goog-generation",
    [HR_HEADER_LAST_MODIFIED] = "last-modified",
    [HR_HEADER_ENCODING] = "content-encoding",
    [HR_HEADER_LOCATION] = "location",
    [HR_HEADER_NEXT_PAGE] = "link",
    [HR_HEADER_REGION] = "x-amz-bucket-region",
    [HR_HEADER_ERROR_CODE] = "x-error-code",
};

/* Reads up to 18 digits and then `after`, where a zero stands for the end of the text. */
static bool take_number(const char **text, char after, uint64_t *number) {
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18 || (*text)[digits] != after)
        return false;
    *number = strtoull(*text, NULL, 10);
    *text += digits + (after != 0);
    return true;
}

static void read_length(hr_reply *reply, const char *value) {
    uint64_t length = HR_UNKNOWN;
    reply->is_malformed |= !take_number(&value, 0, &length) ||
                           (reply->length != HR_UNKNOWN && reply->length != length);
    reply->length = length;
}

static void read_range(hr_reply *reply, const char *value) {
    uint64_t first = 0, last = 0, total = HR_UNKNOWN;
    value += strncasecmp(value, "bytes ", 6) == 0 ? 6 : strlen(value);
    bool is_valid = take_number(&value, '-', &first) && take_number(&value, '/', &last) &&
                    (strcmp(value, "*") == 0 || take_number(&value, 0, &total)) && first <= last &&
                    last < total;
    reply->is_malformed |= !is_valid || reply->has_range;
    reply->has_range = true;
    reply->first = first;
    reply->end = last + 1;
    reply->total = total;
}

static void ask_to_wait(hr_reply *reply, int64_t seconds) {
    reply->wait_seconds = seconds > reply->wait_seconds ? seconds : reply->wait_seconds;
}

/* The value is a number of seconds or a date. */
static void read_retry_after(hr_reply *reply, const char *value) {
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    uint64_t seconds;
    struct tm date = {0};
    if (take_number(&value, 0, &seconds)) {
        ask_to_wait(reply, (int64_t)seconds);
    } else if (strlen(value) == 29 && strptime(value + 5, "%d", &date) &&
               strptime(value + 12, "%Y %T", &date)) {
        /* strptime would expect the month in the user's language. */
        while (date.tm_mon < 12 && memcmp(months + 3 * date.tm_mon, value + 8, 3) != 0)
            date.tm_mon++;
        ask_to_wait(reply, date.tm_mon < 12 ? timegm(&date) - time(NULL) : 0);
    }
}

/* Each limit looks like "api";r=0;t=55, for no requests left in the next 55 seconds. */
static void read_rate_limits(hr_reply *reply, char *value) {
    for (char *limit; (limit = strsep(&value, ","));) {
        uint64_t remaining = 1, seconds = 0;
        for (const char *item; (item = strsep(&limit, "; "));) {
            uint64_t *number = *item == 'r' ? &remaining : *item == 't' ? &seconds : NULL;
            if (number && item[1] == '=')
                take_number(&(const char *){item + 2}, 0, number);
        }
        ask_to_wait(reply, remaining ? 0 : (int64_t)seconds);
    }
}

/* Cuts the target of rel="next" out of a Link header. NULL if there is none. */
static char *find_next_page(char *links) {
    for (char *target, *end; (target = strchr(links, '<')) && (end = strchr(target, '>'));) {
        links = end + strcspn(end, "<");
        const char *relation = strcasestr(end, "rel=\"next\"");
        relation = relation ? relation : strcasestr(end, "rel=next");
        if (relation && relation < links) {
            *end = 0;
            return target + 1;
        }
    }
    return NULL;
}

static bool keep(hr_reply *reply, hr_header header, char *value) {
    value = header == HR_HEADER_NEXT_PAGE ? find_next_page(value) : value;
    if (!value || !*value || (header == HR_HEADER_ENCODING && strcasecmp(value, "identity") == 0))
        return true;
    free(reply->headers[header]);
    return (reply->headers[header] = strdup(value));
}

static bool read_header(hr_reply *reply, const char *name, char *value) {
    for (int header = 0; header < HR_HEADER_COUNT; header++)
        if (strcasecmp(name, names[header]) == 0)
            return keep(reply, header, value);
    if (strcasecmp(name, "content-length") == 0)
        read_length(reply, value);
    else if (strcasecmp(name, "content-range") == 0)
        read_range(reply, value);
    else if (strcasecmp(name, "retry-after") == 0)
        read_retry_after(reply, value);
    else if (strcasecmp(name, "ratelimit") == 0)
        read_rate_limits(reply, value);
    else if (strcasecmp(name, "transfer-encoding") == 0)
        *(strcasecmp(value, "chunked") == 0 ? &reply->is_chunked : &reply->is_malformed) = true;
    return true;
}

static void read_status(hr_reply *reply, const char *line) {
    hr_reply_free(reply);
    long status = strtol(line + strcspn(line, " "), NULL, 10);
    reply->status = status >= 100 && status <= 999 ? (int)status : 0;
    reply->length = HR_UNKNOWN;
}

static void end_headers(hr_reply *reply) {
    reply->is_complete = reply->status >= 200;
    if (reply->is_chunked)
        reply->length = HR_UNKNOWN;
    if (reply->has_range)
        reply->is_malformed |=
            reply->length != HR_UNKNOWN && reply->length != reply->end - reply->first;
    else
        reply->is_malformed |= reply->status == 206;
}

bool hr_reply_add_line(hr_reply *reply, hr_bytes line) {
    /* Lines after the headers are trailers, and one without an end was cut short. */
    if (reply->is_complete || !line.size || line.data[line.size - 1] != '\n')
        return true;
    while (line.size && line.data[line.size - 1] <= ' ')
        line.size--;
    char *text = malloc(line.size + 1), *colon;
    if (!text)
        return false;
    for (size_t i = 0; i < line.size; i++)
        text[i] = (char)(line.data[i] < ' ' || line.data[i] == 127 ? ' ' : line.data[i]);
    text[line.size] = 0;
    bool has_memory = true;
    if (!line.size) {
        end_headers(reply);
    } else if (HR_BYTES_HAVE(line, 0, "HTTP/")) {
        read_status(reply, text);
    } else if ((colon = strchr(text, ':'))) {
        *colon++ = 0;
        has_memory = read_header(reply, text, colon + strspn(colon, " "));
    }
    free(text);
    return has_memory;
}

void hr_reply_free(hr_reply *reply) {
    for (int header = 0; header < HR_HEADER_COUNT; header++)
        free(reply->headers[header]);
    *reply = (hr_reply){0};
}
