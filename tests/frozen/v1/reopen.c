// reopen LIBRARY IN OUT
// An engine that loads kakan at run time, and calls it through the table. It opens a snapshot on
// Vulkan and saves it again.

#define KAKAN_DEVMODE_DLL
#include <dlfcn.h>
#include <kakan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "not so: %s\n", what);
    exit(1);
}

static void check(kakan_status status) { expect(status == KAKAN_OK, kakan_error_message()); }

int main(int argc, char** argv) {
    struct {
        kakan_api api;
        void* beyond;
    } table = {0};
    kakan_context_desc desc = {.struct_size = sizeof desc, .backend = KAKAN_BACKEND_VULKAN};
    kakan_context context;
    expect(argc == 4, "there are three arguments");
    void* library = dlopen(argv[1], RTLD_NOW);
    void* entry = library ? dlsym(library, "kakan_get_api") : NULL;
    expect(entry != NULL, "the library loads");
    memcpy(&table.api.get_api, &entry, sizeof entry);
    expect(table.api.get_api(KAKAN_API_VERSION, sizeof table.api, &table.api) == KAKAN_OK,
           "it gives its table");
    expect(table.beyond == NULL, "it writes no more of the table than this header has");
    expect(kakan_attach(&table.api) == KAKAN_OK, "the table attaches");

    check(kakan_context_load(&desc, argv[2], &context));
    check(kakan_context_save(context, argv[3]));
    check(kakan_context_destroy(context));
    return 0;
}
