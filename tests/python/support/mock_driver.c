/* A libcuda.so.1 with one GPU, which runs nothing. The environment sets its answers. */
#include <stdio.h>
#include <stdlib.h>

enum { CAPABILITY_MAJOR = 75 }; /* the number of that attribute */

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int cuDriverGetVersion(int *version) {
    *version = setting("MOCK_VERSION");
    return 0;
}

int cuInit(unsigned flags) {
    return setting("MOCK_INIT_RESULT");
}

int cuModuleLoadData(void **module, const void *image) {
    return setting("MOCK_LOAD_RESULT");
}

int cuGetErrorString(int result, const char **text) {
    *text = "the mock driver says no";
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Mock GPU");
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int capability = setting("MOCK_CAPABILITY");
    *value = attribute == CAPABILITY_MAJOR ? capability / 10 : capability % 10;
    return 0;
}

/* The test links the driver's other functions to this one. */
int succeed(void) {
    return 0;
}
