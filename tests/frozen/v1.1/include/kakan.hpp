// A thin C++17 wrapper of kakan.h, which documents every call. Objects destroy their handles,
// convert to them where the C API wants one, and throw kakan::Error when a call fails.
// Licence: MIT OR Apache-2.0.

#ifndef KAKAN_HPP
#define KAKAN_HPP

#include "kakan/camera.hpp"
#include "kakan/context.hpp"
#include "kakan/drawing.hpp"
#include "kakan/fonts.hpp"
#include "kakan/levels.hpp"
#include "kakan/models.hpp"
#include "kakan/module.hpp"
#include "kakan/pictures.hpp"
#include "kakan/recorder.hpp"
#include "kakan/tiles.hpp"
#include "kakan/timeline.hpp"
#include "kakan/worlds.hpp"

#endif // KAKAN_HPP
