// Targets, states and jobs. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_RECORDER_HPP
#define KAKAN_RECORDER_HPP

#include <array>

#include "core.hpp"

namespace kakan {

// What the text would cover.
inline kakan_rect measure(const kakan_text_desc& text) {
    kakan_rect area = {text.x, text.y, 0, 0};
    return check(kakan_text_measure(&text, &area.width, &area.height)), area;
}

// A target on the first surface that clears its depth, and its colour to this.
inline kakan_target_desc cleared(const Color& color) {
    auto target = desc<kakan_target_desc>();
    target.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    set(target.clear_color, {color[0], color[1], color[2], color[3]});
    return target;
}

// A camera under which a unit is a pixel, and 0, 0 is the top left corner.
inline kakan_camera2d camera2d(uint32_t width, uint32_t height) {
    auto camera = desc<kakan_camera2d>();
    camera.width = width;
    camera.height = height;
    return camera;
}

inline std::array<float, 2> to_world(const kakan_camera2d& camera, float x, float y) {
    std::array<float, 2> point{};
    return check(kakan_camera2d_to_world(&camera, x, y, point.data())), point;
}

inline std::array<float, 2> to_screen(const kakan_camera2d& camera, float x, float y) {
    std::array<float, 2> point{};
    return check(kakan_camera2d_to_screen(&camera, x, y, point.data())), point;
}

class Recorder : public detail::Owner<kakan_recorder> {
public:
    Recorder() = default;
    explicit Recorder(kakan_context context)
        : Owner(detail::get(kakan_recorder{}, kakan_recorder_create, context), kakan_recorder_destroy) {}

    void reset() { check(kakan_recorder_reset(handle_)); }

    kakan_target new_target(const kakan_target_desc& desc = kakan::desc<kakan_target_desc>()) {
        return detail::get(kakan_target{}, kakan_target_new, handle_, &desc);
    }
    void select_target(kakan_target target) { check(kakan_target_select(handle_, target)); }

    void new_state(const kakan_state_desc& desc) { check(kakan_state_new(handle_, &desc)); }
    kakan_state_desc state() const { return detail::get(desc<kakan_state_desc>(), kakan_state_get, handle_); }
    void reset_state() { check(kakan_state_reset(handle_)); }
    void push() { check(kakan_state_push(handle_)); }
    void pop() { check(kakan_state_pop(handle_)); }
    void set_matrix(const float* matrix) { check(kakan_state_set_matrix(handle_, matrix)); }
    void set_camera(const float* view, const float* projection) {
        check(kakan_state_set_camera(handle_, view, projection));
    }
    void set_camera(const Matrix& view, const Matrix& projection) {
        set_camera(view.data(), projection.data());
    }
    void set_camera(const kakan_camera2d& camera) { check(kakan_state_set_camera2d(handle_, &camera)); }
    void set_shader(kakan_shader shader) { check(kakan_state_set_shader(handle_, shader)); }
    void set_material(const kakan_material& material) { check(kakan_state_set_material(handle_, &material)); }
    void set_light(const kakan_light& light) { check(kakan_state_set_light(handle_, &light)); }
    void remove_light() { check(kakan_state_set_light(handle_, nullptr)); }
    void set_order(uint32_t order) { check(kakan_state_set_order(handle_, order)); }
    void set_blend(uint32_t blend) { check(kakan_state_set_blend(handle_, blend)); }
    void set_blending(const kakan_blending& blending) { check(kakan_state_set_blending(handle_, &blending)); }
    void set_raster(uint32_t flags) { check(kakan_state_set_raster(handle_, flags)); }
    void set_query(kakan_query query) { check(kakan_state_set_query(handle_, query)); }
    void set_depth(uint32_t test, uint32_t write) { check(kakan_state_set_depth(handle_, test, write)); }
    void set_cull(uint32_t cull) { check(kakan_state_set_cull(handle_, cull)); }
    void set_color_mask(uint32_t mask) { check(kakan_state_set_color_mask(handle_, mask)); }
    void set_stencil(std::optional<kakan_stencil> stencil) {
        check(kakan_state_set_stencil(handle_, stencil ? &*stencil : nullptr));
    }
    void set_back_stencil(std::optional<kakan_stencil> stencil) {
        check(kakan_state_set_back_stencil(handle_, stencil ? &*stencil : nullptr));
    }
    void set_depth_bias(float bias, float slope_bias) {
        check(kakan_state_set_depth_bias(handle_, bias, slope_bias));
    }
    void set_scissor(std::optional<kakan_rect> area) {
        check(kakan_state_set_scissor(handle_, area ? &*area : nullptr));
    }
    void set_viewport(std::optional<kakan_rect> area) {
        check(kakan_state_set_viewport(handle_, area ? &*area : nullptr));
    }
    void set_uniform(kakan_uniform uniform, uint32_t type, const void* values, uint32_t count = 1) {
        check(kakan_state_set_uniform(handle_, uniform, type, values, count));
    }
    void set_texture(kakan_uniform uniform, kakan_texture texture,
                     const kakan_sampler_desc* sampler = nullptr) {
        check(kakan_state_set_texture(handle_, uniform, texture, sampler));
    }
    void set_buffer(kakan_uniform uniform, kakan_buffer buffer) {
        check(kakan_state_set_buffer(handle_, uniform, buffer));
    }
    void set_image(kakan_uniform uniform, kakan_texture texture, uint32_t mip = 0) {
        check(kakan_state_set_image(handle_, uniform, texture, mip));
    }

    void draw(kakan_visual visual, const float* transform = nullptr, const float* value = nullptr) {
        check(kakan_job_draw(handle_, visual, transform, value));
    }
    void draw(kakan_visual visual, const Matrix& transform) { draw(visual, transform.data()); }
    void draw(kakan_visual visual, const Matrix& transform, const Color& value) {
        draw(visual, transform.data(), value.data());
    }
    void new_job(const kakan_job_desc& desc, kakan_job* to_share = nullptr) {
        check(kakan_job_new(handle_, &desc, to_share));
    }
    void new_jobs(const kakan_bulk_desc& desc) { check(kakan_job_new_bulk(handle_, &desc)); }
    kakan_visual transient(const kakan_transient_desc& desc) {
        return detail::get(kakan_visual{}, kakan_mesh_transient, handle_, &desc);
    }
    void text(const kakan_text_desc& desc) { check(kakan_job_text(handle_, &desc)); }
    void rect(const kakan_rect_desc& desc) { check(kakan_job_rect(handle_, &desc)); }
    void copy(const kakan_copy_desc& desc) { check(kakan_job_copy(handle_, &desc)); }
    void share(kakan_job job) { check(kakan_job_share(handle_, job)); }

    void sprite(const kakan_sprite& one) { check(kakan_job_sprite(handle_, &one)); }
    void sprites(const kakan_sprite* first, uint32_t count, uint32_t stride = sizeof(kakan_sprite)) {
        check(kakan_job_sprites(handle_, first, count, stride));
    }
    void nine_slice(const kakan_sprite& one, const std::array<float, 4>& borders, float scale = 1) {
        check(kakan_job_nine_slice(handle_, &one, borders.data(), scale));
    }
    void line(const float* points, uint32_t count, float width, const float* color = nullptr) {
        check(kakan_job_line(handle_, points, count, width, color));
    }
    void polygon(const float* points, uint32_t count, float width, const float* color = nullptr) {
        check(kakan_job_polygon(handle_, points, count, width, color));
    }
    void circle(float x, float y, float radius, float width, const float* color = nullptr) {
        check(kakan_job_circle(handle_, x, y, radius, width, color));
    }
    void level(const kakan_level_job_desc& desc) { check(kakan_job_level(handle_, &desc)); }
    void paragraph(const kakan_paragraph& desc) { check(kakan_job_paragraph(handle_, &desc)); }
};

// Pushes now, and pops at the end of the scope.
class Pushed {
public:
    explicit Pushed(kakan_recorder recorder) : recorder_(recorder) { check(kakan_state_push(recorder)); }
    Pushed(const Pushed&) = delete;
    Pushed& operator=(const Pushed&) = delete;
    ~Pushed() { kakan_state_pop(recorder_); }

private:
    kakan_recorder recorder_;
};

} // namespace kakan

#endif // KAKAN_RECORDER_HPP
