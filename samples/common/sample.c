#include "sample.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BACKENDS "auto, vulkan, gl, gles, gl21, gles2 or null"

// In the order of the KAKAN_BACKEND_ values.
static const char* const backends[] = {"auto", "vulkan", "gl", "gles", "gl21", "gles2", "null"};
static const char* program = "sample";
static char default_screenshot[64];

void sample_fail(const char* format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char* at = line; (at = strpbrk(at, "\r\n")) != NULL;) *at = ' ';
    fprintf(stderr, "%s: %s\n", program, line);
    fflush(NULL);
    // Not `exit`: other threads may still be running, and would outlive the program's globals.
    _Exit(1);
}

void sample_check(kakan_status status) {
    if (status != KAKAN_OK) sample_fail("%s (%s)", kakan_error_message(), kakan_status_name(status));
}

// Gives where the digits end, or null if there are none or too many.
static const char* digits(const char* text, uint32_t* number) {
    const size_t length = strspn(text, "0123456789");
    const unsigned long long value = strtoull(text, NULL, 10);
    *number = (uint32_t)value;
    return length > 0 && value <= UINT32_MAX ? text + length : NULL;
}

uint32_t sample_number(const char* flag, const char* text, uint32_t least) {
    uint32_t number;
    const char* end = digits(text, &number);
    if (!end || *end || number < least)
        sample_fail("%s needs a whole number from %u up, not \"%s\"", flag, (unsigned)least, text);
    return number;
}

void sample_size(const char* flag, const char* text, uint32_t* width, uint32_t* height) {
    const char* end = digits(text, width);
    end = end && *end == 'x' ? digits(end + 1, height) : NULL;
    if (!end || *end || *width == 0 || *height == 0)
        sample_fail("%s needs WxH, such as 64x48, not \"%s\"", flag, text);
}

void sample_print_flags(const sample_flag* flags, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const int width = printf("  %s %s", flags[i].name, flags[i].argument ? flags[i].argument : "");
        printf("%*s%s\n", width < 26 ? 26 - width : 1, "", flags[i].help);
    }
}

static const sample_flag* find_flag(const char* name, const sample_flag* flags, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, flags[i].name) == 0) return &flags[i];
    return NULL;
}

void sample_name(const char* name) { program = name; }

void sample_read_flags(int argc, char** argv, const sample_flag* flags, size_t count, const char** files,
                       size_t file_count) {
    for (int i = 1; i < argc; i++) {
        const sample_flag* flag = find_flag(argv[i], flags, count);
        if (flag) {
            if (flag->argument && i + 1 == argc) sample_fail("%s needs %s", flag->name, flag->argument);
            *flag->value = flag->argument ? argv[++i] : "";
        } else if (argv[i][0] != '-' && file_count > 0) {
            *files++ = argv[i];
            file_count--;
        } else {
            sample_fail("unknown flag \"%s\"; try --help", argv[i]);
        }
    }
}

uint32_t sample_backend(const char* name) {
    uint32_t backend = 0;
    while (strcmp(name, backends[backend]) != 0)
        if (++backend == COUNT(backends)) sample_fail("--backend needs " BACKENDS ", not \"%s\"", name);
    return backend;
}

sample_options sample_parse(int argc, char** argv, const char* name, const char* purpose,
                            const sample_flag* flags, size_t count) {
    sample_options options = {.name = name};
    const char* backend = "auto";
    const char* size = NULL;
    const char* headless = NULL;
    const char* frames = NULL;
    const char* help = NULL;
    const sample_flag common[] = {
        {"--backend", "NAME", BACKENDS, &backend},
        {"--headless", NULL, "open no window", &headless},
        {"--size", "WxH", "the picture's size (1280x720)", &size},
        {"--frames", "N", "stop after N frames", &frames},
        {"--screenshot", "FILE.png", "save the last frame", &options.screenshot},
        {"--stats", "FILE.json", "save the last frame's counters", &options.stats},
        {"--capture", "FILE", "save the last frame for kakan-tool, as F12 does the next", &options.capture},
        {"--help", NULL, "show this", &help},
    };
    sample_flag all[32] = {{0}};
    for (size_t i = 0; i < count + COUNT(common); i++) all[i] = i < count ? flags[i] : common[i - count];
    sample_name(name);
    sample_read_flags(argc, argv, all, count + COUNT(common), NULL, 0);
    if (help) {
        printf("%s: %s\n\n", name, purpose);
        sample_print_flags(all, count + COUNT(common));
        exit(0);
    }

    options.backend = sample_backend(backend);
    options.has_size = size != NULL;
    sample_size("--size", size ? size : "1280x720", &options.width, &options.height);
    options.frames = frames ? sample_number("--frames", frames, 1) : 0;
    options.headless = headless != NULL;
    return options;
}

void sample_go_headless(sample_options* options, bool writes_a_file) {
    options->headless = true;
    if (options->frames == 0) options->frames = 1;
    if (!options->screenshot && !options->stats && !options->capture && !writes_a_file) {
        snprintf(default_screenshot, sizeof default_screenshot, "%s.png", program);
        options->screenshot = default_screenshot;
    }
}

void sample_capture(const sample_options* options, kakan_context context, bool is_final) {
    char path[80];
    snprintf(path, sizeof path, "%s.capture", program);
    if (is_final && options->capture) sample_check(kakan_frame_capture(context, options->capture));
    if (!is_final && kakan_frame_capture(context, path) != KAKAN_OK) puts(kakan_error_message());
}

bool sample_next_event(kakan_context context, kakan_event* event) {
    event->struct_size = sizeof *event;
    if (kakan_event_poll(context, event) != KAKAN_OK) return false;
    if (event->kind != KAKAN_EVENT_CAPTURED) return true;
    // kakan has said why on stderr already.
    if (event->status != KAKAN_OK) _Exit(1);
    printf("Wrote %s\n", event->message);
    return true;
}

void sample_write_file(const char* path, const char* text) {
    const bool is_device = strncmp(path, "/dev/", 5) == 0;
    char partial[4096];
    snprintf(partial, sizeof partial, "%s%s", path, is_device ? "" : ".partial");
    FILE* file = fopen(partial, "wb");
    bool is_written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0) is_written = false;
#ifdef _WIN32
    // There, a rename replaces nothing.
    if (is_written) remove(path);
#endif
    if (is_written && (is_device || rename(partial, path) == 0)) return;
    const int cause = errno;
    if (!is_device) remove(partial);
    sample_fail("cannot write \"%s\": %s", path, strerror(cause));
}

void sample_write_stats(const char* path, kakan_context context, const char* more) {
    kakan_context_info info = {.struct_size = sizeof info};
    kakan_stats stats = {.struct_size = sizeof stats};
    sample_check(kakan_context_get_info(context, &info));
    sample_check(kakan_context_get_stats(context, &stats));
    char device[6 * sizeof info.device_name] = "";
    for (const char* at = info.device_name; *at; at++) {
        const bool needs_escape = *at == '"' || *at == '\\' || (unsigned char)*at < ' ';
        snprintf(device + strlen(device), 7, needs_escape ? "\\u%04x" : "%c", *at);
    }
    char json[8192];
    snprintf(
        json, sizeof json,
        "{\"backend\": \"%s\", \"device\": \"%s\", \"frames\": %llu, \"jobs\": %u, \"dropped_jobs\": %u, "
        "\"instances\": %u, \"draw_calls\": %u%s}\n",
        info.backend_name, device, (unsigned long long)stats.frames, (unsigned)stats.jobs,
        (unsigned)stats.dropped_jobs, (unsigned)stats.instances, (unsigned)stats.draw_calls, more);
    sample_write_file(path, json);
}

void sample_finish(const sample_options* options, kakan_context context, const char* more) {
    kakan_context_info info = {.struct_size = sizeof info};
    sample_check(kakan_context_get_info(context, &info));
    if (info.backend != KAKAN_BACKEND_VULKAN && info.passed_over[0])
        printf("Drew with %s; passed over %s\n", info.backend_name, info.passed_over);
    for (kakan_event event; sample_next_event(context, &event);) {
    }
    char members[1024];
    snprintf(members, sizeof members, ", \"window\": %s%s", options->headless ? "false" : "true", more);
    if (options->stats) sample_write_stats(options->stats, context, members);
    if (options->screenshot) {
        kakan_surface surface;
        sample_check(kakan_context_get_surface(context, &surface));
        sample_check(kakan_visual_save_png(KAKAN_VISUAL(surface), options->screenshot));
        printf("Wrote %s\n", options->screenshot);
    }
}
