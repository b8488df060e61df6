// What the C++ samples add to sample.h.

#ifndef SAMPLE_HPP
#define SAMPLE_HPP

#include <kakan.hpp>

#include "sample.h"

// Calls `run`. An error of kakan's ends the program with one line on stderr.
template <class Run, class... Arguments>
void run_sample(Run run, const Arguments&... arguments) try {
    run(arguments...);
} catch (const kakan::Error& error) {
    sample_fail("%s (%s)", error.what(), error.name());
}

#endif
