// What every C and C++ sample shares: its flags, its errors, and the files that it writes.

#ifndef SAMPLE_H
#define SAMPLE_H

#include <kakan.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// A flag of the sample's own. Once it is given, `*value` is its argument, or "" if it takes none.
typedef struct sample_flag {
    const char* name;
    const char* argument;
    const char* help;
    const char** value;
} sample_flag;

typedef struct sample_options {
    uint32_t backend;
    bool headless;
    uint32_t width;
    uint32_t height;
    // 0 runs until the window is closed.
    uint32_t frames;
    const char* screenshot;
    const char* stats;
} sample_options;

// Reads the command line, or exits.
sample_options sample_parse(int argc, char** argv, const char* name, const char* purpose,
                            const sample_flag* flags, size_t count);

// Prints one line and exits with status 1.
void sample_fail(const char* format, ...);

// Fails with kakan's message unless the status is KAKAN_OK.
void sample_check(kakan_status status);

// Reads a flag's argument, or fails.
uint32_t sample_number(const char* flag, const char* text, uint32_t least);

// Makes a run with no window end, and leave a picture unless it leaves another file.
void sample_go_headless(sample_options* options, bool writes_a_file);

// Writes the screenshot and the statistics. `more` is further JSON members, each after a comma.
void sample_finish(const sample_options* options, kakan_context context, const char* more);

#ifdef __cplusplus
}
#endif

#endif
