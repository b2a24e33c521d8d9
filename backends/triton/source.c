/* A model's pipeline is in a saved file, or in a script that Python runs once to save it. */
#include "backend.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 4000 };

/* Finds the Python that installed the backend, or else the python3 on the PATH. */
static triton_error *find_python(triton_model *handle, char python[PATH_MAX]) {
    triton_backend *backend;
    const char *folder;
    char path[PATH_MAX];
    TRY(TRITONBACKEND_ModelBackend(handle, &backend));
    TRY(TRITONBACKEND_BackendArtifacts(backend, &(int){0}, &folder));
    snprintf(path, sizeof path, "%s/python-path", folder);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(python, PATH_MAX, file))
        snprintf(python, PATH_MAX, "python3");
    python[strcspn(python, "\r\n")] = 0;
    if (file)
        fclose(file);
    return NULL;
}

/* What the program prints goes to `output`. */
static triton_error *run_program(char *const *command, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    pid_t child;
    int status = -1, failure = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return fail(TRITON_INTERNAL, "cannot run %s: %s", command[0], strerror(failure));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!status)
        return NULL;
    char text[KEPT_OUTPUT_BYTES + 1] = "";
    off_t size = lseek(output, 0, SEEK_END);
    bool is_read = pread(output, text, KEPT_OUTPUT_BYTES,
                         size > KEPT_OUTPUT_BYTES ? size - KEPT_OUTPUT_BYTES : 0) > 0;
    return fail(TRITON_INVALID_ARGUMENT, "the model's script failed: %s",
                is_read ? text : "it printed nothing");
}

static triton_error *load_script(triton_model *handle, char *script, model *m) {
    char python[PATH_MAX], folder[PATH_MAX - 16], saved[PATH_MAX];
    TRY(find_python(handle, python));
    snprintf(folder, sizeof folder, "%s/headrace-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        return fail(TRITON_INTERNAL, "cannot make %s: %s", folder, strerror(errno));
    snprintf(saved, sizeof saved, "%s/model", folder);
    int output = memfd_create("output", MFD_CLOEXEC);
    triton_error *error = run_program(
        (char *[]){python, "-B", "-m", "headrace", "save", "--", script, saved, NULL}, output);
    if (!error)
        error = converted(hr_graph_load_file(saved, &m->graph, &m->options));
    close(output);
    unlink(saved);
    rmdir(folder);
    return error;
}

/* For a model that names its backend by its folder's suffix, the server chooses "model.headrace".
 */
triton_error *load_pipeline(triton_model *handle, model *m) {
    const char *folder, *chosen = text_in(m->config, "default_model_filename");
    bool is_chosen = *chosen && strcmp(chosen, "model.headrace") != 0;
    const char *usual = is_chosen ? chosen : "model.dali";
    const char *names[] = {*chosen ? chosen : usual, usual, "dali.py", NULL};
    uint64_t version;
    TRY(TRITONBACKEND_ModelRepository(handle, &(int){0}, &folder));
    TRY(TRITONBACKEND_ModelVersion(handle, &version));
    m->options.size = sizeof m->options;
    for (const char **name = names; *name; name++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%" PRIu64 "/%s", folder, version, *name);
        if (access(path, F_OK) != 0)
            continue;
        if (strcmp(path + strlen(path) - strlen(".py"), ".py") == 0)
            return load_script(handle, path, m);
        return converted(hr_graph_load_file(path, &m->graph, &m->options));
    }
    return fail(TRITON_INVALID_ARGUMENT, "%s/%" PRIu64 " has no %s or dali.py", folder, version,
                usual);
}
