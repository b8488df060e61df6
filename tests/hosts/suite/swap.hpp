#ifndef SWAP_HPP
#define SWAP_HPP

#include "harness.hpp"

// The two builds word one error differently.
bool is_other_build(Scene& scene);

// Puts whichever build is not running in the place of the library, and waits until it runs.
void swap_builds(Scene& scene);

#endif
