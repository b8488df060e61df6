// What the cases about sprites, levels and text share.

#ifndef FLAT_HPP
#define FLAT_HPP

#include "harness.hpp"

inline kakan_camera2d camera_of(const Scene& scene) {
    return kakan::camera2d(uint32_t(scene.width), uint32_t(scene.height));
}

// Starts a target that is cleared to black.
inline void start_flat(Scene& scene, const kakan_camera2d& camera) {
    scene.target();
    scene.recorder.set_camera(camera);
}
inline void start_flat(Scene& scene) { start_flat(scene, camera_of(scene)); }

inline kakan_sprite sprite_at(kakan_texture texture, float x, float y, float width = 0, float height = 0) {
    auto sprite = kakan::desc<kakan_sprite>();
    sprite.flags = KAKAN_SPRITE_NEAREST;
    sprite.texture = texture;
    sprite.position[0] = x, sprite.position[1] = y;
    sprite.size[0] = width, sprite.size[1] = height;
    return sprite;
}

// Red and green above, blue and yellow below.
inline Picture quarters(int side) {
    const int half = side / 2;
    return Picture(side, side, red)
        .fill(half, 0, half, half, green)
        .fill(0, half, half, half, blue)
        .fill(half, half, half, half, yellow);
}

inline Picture& paste(Picture& onto, int left, int top, const Picture& part) {
    for (int y = 0; y < part.height; y++)
        for (int x = 0; x < part.width; x++) onto.at(left + x, top + y) = part.at(x, y);
    return onto;
}

#endif
