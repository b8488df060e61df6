// What both views of a level share: its two meshes, its sun and its shader.

#ifndef BROWSER_SCENERY_HPP
#define BROWSER_SCENERY_HPP

#include "levels.hpp"
#include "resources.hpp"
#include "shaders.hpp"

// The values of the shader's SHADOWS.
enum class Shadows { none, by_hand, sampler };

const uint32_t shadow_size = 1024;
const std::array<double, 3> level_size = {level_side, 5, level_side};

inline kakan::Shader make_level_shader(kakan_context context, Shadows shadows) {
    const std::string kind = std::to_string(int(shadows));
    const std::string size = std::to_string(shadow_size) + ".0";
    return make_shader(context, "level", level_vertex, level_fragment,
                       {{"SHADOWS", kind.c_str()}, {"SHADOW_SIZE", size.c_str()}});
}

struct Scenery {
    kakan::Mesh box, spire;
    kakan_uniform u_sun;
    Camera sun = Orbit(level_size, -0.75, 0.6).camera(level_side * 0.54 / Orbit::tan_half_view, 1, false);

    explicit Scenery(const kakan::Context& context)
        : box(make_solid(context, false)),
          spire(make_solid(context, true)),
          u_sun(context.uniform("u_sun")) {}

    void set_light(kakan::Recorder& recorder, kakan_shader shader) const {
        const float toward_sun[3] = {sun.view[2], sun.view[6], sun.view[10]};
        recorder.set_shader(shader);
        recorder.set_uniform(u_sun, KAKAN_UNIFORM_VEC3, toward_sun);
        recorder.set_cull(KAKAN_CULL_BACK);
    }
};

#endif
