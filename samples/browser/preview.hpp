// The selected level, in perspective and with a shadow map.

#ifndef BROWSER_PREVIEW_HPP
#define BROWSER_PREVIEW_HPP

#include "scenery.hpp"

class Preview {
public:
    Preview(const kakan::Context& context, const Scenery& scenery, Shadows shadows)
        : context_(context),
          scenery_(scenery),
          shadows_(shadows),
          shader_(make_level_shader(context, shadows)),
          shadow_map_(make_target(context, shadow_size, KAKAN_FORMAT_DEPTH, "shadow map")),
          u_shadow_map_(context.uniform("u_shadow_map")),
          u_sun_view_(context.uniform("u_sun_view")),
          u_sun_projection_(context.uniform("u_sun_projection")) {}

    const Level& level() const { return level_; }

    // This level is drawn twice in every frame, so its pieces stay on the GPU.
    void show(int number) {
        if (std::exchange(number_, number) == number) return;
        level_ = make_level(number);
        sets_.clear();
        const auto add = [&](kakan_mesh mesh, const std::vector<Instance>& pieces) {
            auto desc = describe<kakan_instances_desc>(pieces);
            desc.mesh = mesh;
            if (!pieces.empty()) sets_.emplace_back(context_, desc);
        };
        add(scenery_.box, level_.boxes);
        add(scenery_.spire, level_.spires);
    }

    void record_shadows(kakan::Recorder& recorder) const {
        if (shadows_ == Shadows::none) return;
        auto target = kakan::desc<kakan_target_desc>();
        target.flags = KAKAN_TARGET_CLEAR_DEPTH;
        target.depth.texture = shadow_map_;
        recorder.new_target(target);
        recorder.set_camera(scenery_.sun.view.data(), scenery_.sun.projection.data());
        // Without a bias, a face would shade itself. The slope bias covers the reach of the filter.
        recorder.set_depth_bias(4, 3.5f);
        for (const kakan::Instances& set : sets_) recorder.draw(set);
    }

    // Draws the level into an area of the selected target.
    void record(kakan::Recorder& recorder, const kakan_rect& area, double yaw, double pitch) const {
        const kakan::Pushed pushed(recorder);
        const double aspect = double(area.width) / area.height;
        const double distance = level_side * 0.55 / Orbit::tan_half_view / std::min(aspect, 1.15);
        const Camera camera = Orbit(level_size, yaw, pitch).camera(distance, aspect, true);
        recorder.set_viewport(area);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        scenery_.set_light(recorder, shader_);
        if (shadows_ != Shadows::none) {
            auto sampler = kakan::desc<kakan_sampler_desc>();
            sampler.filter = shadows_ == Shadows::sampler ? KAKAN_FILTER_LINEAR : KAKAN_FILTER_NEAREST;
            sampler.compare = KAKAN_DEPTH_TEST_LESS_EQUAL;
            recorder.set_texture(u_shadow_map_, shadow_map_, &sampler);
            recorder.set_uniform(u_sun_view_, KAKAN_UNIFORM_MAT4, scenery_.sun.view.data());
            recorder.set_uniform(u_sun_projection_, KAKAN_UNIFORM_MAT4, scenery_.sun.projection.data());
        }
        for (const kakan::Instances& set : sets_) recorder.draw(set);
    }

private:
    kakan_context context_;
    const Scenery& scenery_;
    Shadows shadows_;
    kakan::Shader shader_;
    kakan::Texture shadow_map_;
    kakan_uniform u_shadow_map_, u_sun_view_, u_sun_projection_;
    int number_ = -1;
    Level level_{};
    std::vector<kakan::Instances> sets_;
};

#endif
