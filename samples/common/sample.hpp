// What the C++ samples add to sample.h.

#ifndef SAMPLE_HPP
#define SAMPLE_HPP

#include <kakan.hpp>
#include <string>
#include <vector>

#include "sample.h"

using Flags = std::vector<sample_flag>;

// Calls `run`. An error of kakan's ends the program with one line on stderr.
template <class Run>
void exit_on_error(Run run) try {
    run();
} catch (const kakan::Error& error) {
    sample_fail("%s (%s)", error.what(), error.name());
}

// A sample's `main`: reads the common flags and the sample's own, and calls `run`.
inline void run_sample(int argc, char** argv, const char* name, const char* purpose, const Flags& flags,
                       void (*run)(const sample_options&)) {
    const sample_options options = sample_parse(argc, argv, name, purpose, flags.data(), flags.size());
    exit_on_error([&] { run(options); });
}

// A sample's own number for the --stats file, as a JSON member after a comma.
inline std::string counter(const std::string& name, uint64_t value) {
    return ", \"" + name + "\": " + std::to_string(value);
}

#endif
