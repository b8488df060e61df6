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
    // The name of the program.
    const char* name;
    uint32_t backend;
    bool headless;
    uint32_t width;
    uint32_t height;
    // Whether --size was given.
    bool has_size;
    // 0 runs until the window is closed.
    uint32_t frames;
    const char* screenshot;
    const char* stats;
    const char* capture;
} sample_options;

// Reads the command line, or exits.
sample_options sample_parse(int argc, char** argv, const char* name, const char* purpose,
                            const sample_flag* flags, size_t count);

// The steps of sample_parse, for a program with another kind of command line. Words that are not flags
// fill `files`, which has room for `file_count`.
void sample_name(const char* name);
void sample_read_flags(int argc, char** argv, const sample_flag* flags, size_t count, const char** files,
                       size_t file_count);
void sample_print_flags(const sample_flag* flags, size_t count);
uint32_t sample_backend(const char* name);

// Prints one line and exits with status 1.
void sample_fail(const char* format, ...);

// Fails with kakan's message unless the status is KAKAN_OK.
void sample_check(kakan_status status);

// Reads a flag's argument, or fails.
uint32_t sample_number(const char* flag, const char* text, uint32_t least);
void sample_size(const char* flag, const char* text, uint32_t* width, uint32_t* height);

// Sets up a run with no window: one frame by default, and a screenshot unless another file is written.
void sample_go_headless(sample_options* options, bool writes_a_file);

// Has the next frame captured: the final one, or one at which the player pressed F12.
void sample_capture(const sample_options* options, kakan_context context, bool is_final);

// Takes the oldest event, if there is one, and says where a capture went.
bool sample_next_event(kakan_context context, kakan_event* event);

// Replaces an old file only once the new one is whole.
void sample_write_file(const char* path, const char* text);

// `more` is further JSON members, each after a comma.
void sample_write_stats(const char* path, kakan_context context, const char* more);

// Writes the screenshot and the statistics.
void sample_finish(const sample_options* options, kakan_context context, const char* more);

#ifdef __cplusplus
}
#endif

#endif
