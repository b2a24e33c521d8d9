/* The bodies of listings and of refusals, in S3's XML and Hugging Face's JSON. */
#include "input.h"

#include "storage/remote/services/xml.h"

void fuzz(hr_bytes input) {
    const hr_service *services[] = {&hr_service_s3, &hr_service_hf};
    const hr_reply reply = {200, true};
    for (int i = 0; i < 2; i++) {
        hr_page page = {0};
        if (succeeds(services[i]->read_page("http://host/page", &reply, input, &page)))
            for (size_t j = 0; j < page.keys.count; j++)
                assert_true(strlen(hr_strings_at(&page.keys, j)) <= 2 * input.size);
        touch(page.next.data, page.next.length);
        hr_strings_free(&page.keys);
        hr_text_free(&page.next);
    }
    hr_refusal refusal = hr_read_refusal(&reply, input);
    assert_true(!*refusal.code || hr_is_word(refusal.code, strlen(refusal.code)));
    assert_true(!*refusal.region || hr_is_word(refusal.region, strlen(refusal.region)));
}
