// Drawing over a scene, in pixels from the top left corner.

#ifndef SAMPLE_OVERLAY_HPP
#define SAMPLE_OVERLAY_HPP

#include <string>

#include "make.hpp"

// Later jobs are placed in pixels, and ignore the depth.
inline void set_pixel_camera(kakan::Recorder& recorder, int width, int height) {
    const Matrix from_pixels = scale_and_move({2 / float(width), -2 / float(height), 1}, {-1, 1, 0});
    recorder.set_camera(nullptr, from_pixels.data());
    recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
}

inline void draw_text(kakan::Recorder& recorder, int x, int y, const std::string& words, const Color& color,
                      uint32_t scale = 1) {
    auto text = kakan::desc<kakan_text_desc>();
    text.x = x;
    text.y = y;
    text.scale = scale;
    text.text = words.c_str();
    text.color = color.data();
    recorder.text(text);
}

#endif
