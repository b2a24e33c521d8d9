#include "input.h"

#include "formats/nemo/manifest.h"

void fuzz(hr_bytes input) {
    const size_t length = strnlen((const char *)input.data, input.size);
    char *line = memcpy(allocate_exactly(length + 1), input.data, length);
    line[length] = 0;
    hr_utterance utterance;
    if (!succeeds(hr_parse_utterance(line, &utterance)))
        return;
    assert_true(*utterance.path && utterance.offset >= 0 && utterance.duration >= 0);
    if (utterance.text)
        touch(utterance.text, strlen(utterance.text));
}
