/* gs://BUCKET/KEY, through Google Cloud Storage's XML API. */
#include "storage/remote/http/url.h"
#include "storage/remote/services/xml.h"
#include "storage/remote/settings.h"

static hr_error *parse(const char *rest, hr_target *target) {
    const char *endpoint = HR_SETTING("HEADRACE_GCS_ENDPOINT_URL");
    HR_TRY(hr_parse_bucket(rest, target));
    return hr_set_endpoint(target, "HEADRACE_GCS_ENDPOINT_URL",
                           endpoint ? endpoint : "https://storage.googleapis.com");
}

static void locate_object(const hr_target *target, hr_text *url) {
    hr_append_endpoint(url, target);
    hr_text_append(url, "/%s/", target->container);
    hr_append_encoded(url, target->key, "/");
}

static void locate_page(const hr_target *target, const char *prefix, const char *next,
                        hr_text *url) {
    hr_append_endpoint(url, target);
    hr_text_append(url, "/%s", target->container);
    hr_append_listing_query(url, prefix, next);
}

static hr_error *find_keys(hr_keys *keys) {
    return hr_keys_set(keys, NULL, NULL, HR_SETTING("GOOGLE_OAUTH_ACCESS_TOKEN"));
}

const hr_service hr_service_gs = {
    .scheme = "gs",
    .parse = parse,
    .locate_object = locate_object,
    .locate_page = locate_page,
    .read_page = hr_read_xml_page,
    .find_keys = find_keys,
    .authorize = hr_authorize_bearer,
};
