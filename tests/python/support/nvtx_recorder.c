/* The smallest NVTX tool: it prints the name of every range. */
#include <stdint.h>
#include <stdio.h>

enum { CALLBACKS_TABLE = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9 };

typedef void (*function)(void);
typedef struct callbacks {
    size_t size;
    int (*get_module_functions)(int module, function ***table, unsigned *size);
} callbacks;

static int push(const char *name) {
    printf("range: %s\n", name);
    return 0;
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t)) {
    function **table;
    unsigned size;
    ((const callbacks *)get_export_table(CALLBACKS_TABLE))
        ->get_module_functions(CORE_MODULE, &table, &size);
    *table[RANGE_PUSH_A] = (function)push;
    return 1;
}
