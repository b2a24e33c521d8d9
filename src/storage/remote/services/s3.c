/* s3://BUCKET/KEY, at Amazon or at any endpoint that speaks its protocol. */
#include "storage/remote/http/url.h"
#include "storage/remote/notes.h"
#include "storage/remote/services/signature.h"
#include "storage/remote/services/xml.h"
#include "storage/remote/settings.h"

#include <stdio.h>

/* Buckets at different endpoints may have the same name. */
static hr_text identify_bucket(const hr_target *target) {
    hr_text identity = {0};
    hr_text_append(&identity, "%s %s", target->container, target->endpoint ? target->endpoint : "");
    return identity;
}

static hr_error *choose_region(hr_target *target) {
    hr_text bucket = identify_bucket(target);
    const char *region =
        bucket.failed ? NULL : hr_recall(HR_NOTE_REGION, bucket.data, bucket.length);
    hr_text_free(&bucket);
    region = region ? region : HR_SETTING("AWS_REGION", "AWS_DEFAULT_REGION");
    region = region ? region : "us-east-1";
    if (strlen(region) >= sizeof target->region || !hr_is_word(region, strlen(region)))
        return hr_fail(HR_ERROR_STORAGE, "AWS_REGION must be a name such as eu-west-1");
    snprintf(target->region, sizeof target->region, "%s", region);
    return NULL;
}

static hr_error *parse(const char *rest, hr_target *target) {
    const char *authorities = HR_SETTING("AWS_CA_BUNDLE");
    target->authorities = authorities ? authorities : target->authorities;
    HR_TRY(hr_parse_bucket(rest, target));
    HR_TRY(hr_set_endpoint(target, "AWS_ENDPOINT_URL",
                           HR_SETTING("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")));
    return choose_region(target);
}

/* Returns whether the bucket is in the host's name. Amazon's certificate covers no name with dots.
 */
static bool locate_bucket(const hr_target *target, hr_text *url) {
    const char *bucket = target->container;
    const char *domain = strncmp(target->region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
    size_t length = strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (!target->endpoint && !bucket[length] && length < 64) {
        hr_text_append(url, "https://%s.s3.%s.%s", bucket, target->region, domain);
        return true;
    }
    if (target->endpoint)
        hr_append_endpoint(url, target);
    else
        hr_text_append(url, "https://s3.%s.%s", target->region, domain);
    hr_text_append(url, "/%s", bucket);
    return false;
}

static void locate_object(const hr_target *target, hr_text *url) {
    locate_bucket(target, url);
    hr_text_append(url, "/");
    hr_append_encoded(url, target->key, "/");
}

static void locate_page(const hr_target *target, const char *prefix, const char *next,
                        hr_text *url) {
    if (locate_bucket(target, url))
        hr_text_append(url, "/");
    hr_append_listing_query(url, prefix, next);
}

static hr_error *find_keys(hr_keys *keys) {
    const char *key_id = HR_SETTING("AWS_ACCESS_KEY_ID");
    return hr_keys_set(keys, key_id, HR_SETTING("AWS_SECRET_ACCESS_KEY"),
                       key_id ? HR_SETTING("AWS_SESSION_TOKEN") : NULL);
}

static hr_error *authorize(const hr_target *target, const hr_keys *keys, const char *url,
                           hr_strings *headers) {
    return hr_sign(keys, target->region, url, time(NULL), headers);
}

static bool relocate(hr_target *target, const hr_refusal *refusal) {
    /* A region becomes part of a host's name, where a dot could lead out of S3. */
    if (!*refusal->region || strchr(refusal->region, '.') ||
        strcmp(refusal->region, target->region) == 0)
        return false;
    memcpy(target->region, refusal->region, sizeof target->region);
    hr_text bucket = identify_bucket(target);
    if (!bucket.failed)
        hr_note(HR_NOTE_REGION, bucket.data, bucket.length, target->region);
    hr_text_free(&bucket);
    return true;
}

const hr_service hr_service_s3 = {
    .scheme = "s3",
    .keeps_encoding = true,
    .empty_code = "NoSuchKey",
    .parse = parse,
    .locate_object = locate_object,
    .locate_page = locate_page,
    .read_page = hr_read_xml_page,
    .find_keys = find_keys,
    .authorize = authorize,
    .relocate = relocate,
};
