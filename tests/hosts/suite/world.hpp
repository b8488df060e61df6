// A context with something of every kind in it, for the cases that save, swap or lose one.

#ifndef WORLD_HPP
#define WORLD_HPP

#include "harness.hpp"

struct World {
    Scene& scene;
    // `painted` is drawn into once, and then only sampled.
    kakan::Texture edited, painted;
    kakan::Shader tinted;
    kakan::Tilemap west, east;
    kakan_uniform u_tint;
    kakan_mesh destroyed;

    // The scene is 64 by 48. This queues the resources, and draws nothing.
    explicit World(Scene& scene);
    // Records a target that draws into `painted`.
    void paint();
    // Records a target that shows all of it on the surface.
    void record();
    Picture frame() { return record(), scene.frame(); }
    // The first frame, checked for what each part should look like.
    Picture first_frame();
};

long count_files(const char* folder);
long count_threads();
std::string read_file(const std::string& path);
// As an editor or a linker does: in place.
void write_file(const std::string& path, const std::string& content);
// Calls `step` until it says that it is done, and fails if that takes so long that it never will.
void eventually(const std::function<bool()>& step);

#endif
