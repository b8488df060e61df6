#ifndef SWAP_HPP
#define SWAP_HPP

#include "harness.hpp"

// Puts whichever build is not running in the place of the library, and waits until it runs.
void swap_builds(Scene& scene);

#endif
