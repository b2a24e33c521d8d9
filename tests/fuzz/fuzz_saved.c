/* Both formats of saved pipelines. Whatever loads must save, and load again as the same. */
#include "input.h"

void fuzz(hr_bytes input) {
    hr_graph *graph, *again;
    hr_pipeline_options options = {sizeof options};
    hr_port_info port = {sizeof port};
    const char *text, *second_text;
    if (!succeeds(hr_graph_load(input.data, input.size, &graph, &options)))
        return;
    for (int i = 0; hr_graph_input(graph, i, &port) || hr_graph_output(graph, i, &port); i++)
        assert_true(port.ndim >= -1);
    assert_ok(hr_graph_save(graph, &options, &text));
    assert_ok(hr_graph_load(text, strlen(text), &again, &options));
    assert_ok(hr_graph_save(again, &options, &second_text));
    assert_string_equal(text, second_text);
    hr_graph_destroy(again);
    hr_graph_destroy(graph);
}
