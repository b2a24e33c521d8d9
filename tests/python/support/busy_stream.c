/* Preloaded into a server, this holds up the GPU's default stream for as long as the file that
 * BUSY_FILE names exists, as a busy model would. It writes to that file once the stream is held. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *path;

static void hold(void *unused) {
    FILE *file = fopen(path, "w");
    if (file) {
        fputs("held", file);
        fclose(file);
    }
    while (access(path, F_OK) == 0)
        usleep(1000);
}

static void *watch(void *unused) {
    while (access(path, F_OK) != 0)
        usleep(1000);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    ((int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0);
    ((int (*)(void *))dlsym(driver, "cuCtxSetCurrent"))(context);
    ((int (*)(void *, void (*)(void *), void *))dlsym(driver, "cuLaunchHostFunc"))(NULL, hold,
                                                                                   NULL);
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    if ((path = getenv("BUSY_FILE")))
        pthread_create(&thread, NULL, watch, NULL);
}
