// What the commands of kakan-tool share.

#ifndef TOOL_HPP
#define TOOL_HPP

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "sample.h"

// The command's name, and all that follows it.
struct Arguments {
    int count;
    char** words;
    const char* ignored = nullptr;

    // Reads the flags, and gives the `file_count` other words; or exits. `more_help` comes before the flags'.
    std::vector<const char*> parse(const char* form, size_t file_count, std::vector<sample_flag> flags,
                                   const char* more_help = "") const {
        const char* help = nullptr;
        flags.push_back({"--help", nullptr, "show this", &help});
        std::vector<const char*> files(file_count);
        sample_read_flags(count, words, flags.data(), flags.size(), files.data(), file_count);
        if (help) {
            std::printf("kakan-tool %s\n\n%s", form, more_help);
            sample_print_flags(flags.data(), flags.size());
            std::exit(0);
        }
        if (file_count > 0 && !files.back()) sample_fail("a file is missing; the form is: %s", form);
        return files;
    }
};

// The commands of these names.
void render(Arguments arguments);
void view(Arguments arguments);
void texture(Arguments arguments);

// Whether the file among the arguments is a Tiled map, by its extension. Then these two are the commands.
bool names_a_map(const Arguments& arguments);
void render_map(Arguments arguments);
void view_map(Arguments arguments);

#endif
