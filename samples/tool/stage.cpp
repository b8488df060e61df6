#include "stage.hpp"

#include <cstdlib>
#include <string>

namespace {

// Of half of 40 degrees.
constexpr double tan_half_view = 0.36397023426620234;

Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

double length(const Point& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

// Gives where the number ends, or null if there is none.
const char* scan(const char* text, double& number) {
    char* end;
    number = std::strtod(text, &end);
    return end != text && std::isfinite(number) ? end : nullptr;
}

} // namespace

double read_number(const char* flag, const char* text) {
    double number;
    const char* end = scan(text, number);
    if (!end || *end) sample_fail("%s needs a number, not \"%s\"", flag, text);
    return number;
}

Point read_point(const char* flag, const char* text) {
    Point point;
    const char* next = text;
    for (size_t axis = 0; axis < 3; axis++) {
        next = scan(next, point[axis]);
        if (!next || *next++ != (axis < 2 ? ',' : '\0'))
            sample_fail("%s needs three numbers with commas between them, not \"%s\"", flag, text);
    }
    return point;
}

Extent::Extent(const kakan_model_info& info) {
    const Point low{info.low[0], info.low[1], info.low[2]}, high{info.high[0], info.high[1], info.high[2]};
    for (size_t axis = 0; axis < 3; axis++) center[axis] = (low[axis] + high[axis]) / 2;
    radius = length(high - low) / 2;
    if (radius == 0) radius = 1;
}

Viewpoint Extent::seen_from(double yaw, double pitch, double aspect, double zoom) const {
    const double half_angle = std::atan(tan_half_view * std::min(aspect, 1.0));
    const double distance = radius / std::sin(half_angle) / zoom;
    const Point back = camera_axes(yaw, pitch)[2];
    Viewpoint viewpoint{center, center, {}, {}};
    for (size_t axis = 0; axis < 3; axis++) viewpoint.eye[axis] += back[axis] * distance;
    return viewpoint;
}

std::vector<sample_flag> Stage::flags() {
    return {{"--backend", "NAME", "auto, vulkan, gl, gles, gl21 or gles2", &backend_text_},
            {"--size", "WxH", "the picture's size (1280x720)", &size_text_},
            {"--screenshot", "FILE.png", "where to save the picture", &options.screenshot},
            {"--clip", "INDEX", "the clip to play, counted from 0", &clip_text_},
            {"--background", "R,G,B", "sRGB, from 0 to 255 (64,96,128)", &background_text_},
            {"--shading", "NAME", "base (unlit), sun (one light) or studio", &shading_text_}};
}

void Stage::read_flags() {
    options.name = "kakan-tool";
    options.backend = sample_backend(backend_text_);
    sample_size("--size", size_text_, &options.width, &options.height);
    background_ = read_background(background_text_);
    const std::string name = shading_text_;
    shading_ = name == "base" ? Shading::base : name == "sun" ? Shading::sun : Shading::studio;
    if (shading_ == Shading::studio && name != "studio")
        sample_fail("--shading needs base, sun or studio, not \"%s\"", shading_text_);
}

std::optional<uint32_t> Stage::clip_of(const kakan::Model& model) const {
    if (!clip_text_) return std::nullopt;
    const uint32_t clip = sample_number("--clip", clip_text_, 0), count = model.info().clip_count;
    if (clip >= count) sample_fail("--clip is %u, but the model has %u clips", clip, count);
    return clip;
}

void Stage::begin(kakan::Recorder& recorder, const Viewpoint& viewpoint, const Extent& extent,
                  double aspect) const {
    auto target = kakan::desc<kakan_target_desc>();
    target.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH | KAKAN_TARGET_CLEAR_ALWAYS;
    for (size_t channel = 0; channel < 3; channel++)
        target.clear_color[channel] = float(background_[channel] / 255);
    target.clear_color[3] = 1;
    recorder.new_target(target);

    const Point away = viewpoint.eye - viewpoint.target;
    if (length(away) == 0) sample_fail("--eye and --target are the same point");
    const Axes<double> axes =
        camera_axes(std::atan2(away[0], away[2]), std::atan2(away[1], std::hypot(away[0], away[2])));
    const auto& [right, up, back] = axes;
    // Clips may carry the model out of the box around its rest pose.
    const double distance = length(viewpoint.eye - extent.center), reach = 4 * extent.radius;
    const double far_plane = viewpoint.far_plane.value_or(distance + reach);
    const double near_plane = viewpoint.near_plane.value_or(std::max(distance - reach, far_plane / 500));
    if (near_plane <= 0 || far_plane <= near_plane) sample_fail("--near must be between 0 and --far");
    recorder.set_camera(view_matrix(axes, viewpoint.eye).data(),
                        perspective(1 / tan_half_view, aspect, near_plane, far_plane).data());

    if (shading_ == Shading::base) {
        auto state = kakan::desc<kakan_state_desc>();
        state.fields = KAKAN_FIELD_COMPONENTS;
        state.components = KAKAN_COMPONENT_POSITION | KAKAN_COMPONENT_COLOR | KAKAN_COMPONENT_TEXCOORD |
                           KAKAN_COMPONENT_TEXTURE;
        recorder.new_state(state);
        return;
    }
    auto light = kakan::desc<kakan_light>();
    for (size_t axis = 0; axis < 3; axis++) {
        if (shading_ == Shading::sun) {
            light.sun[axis] = float(back[axis] + (axis == 1 ? 0.6 : 0));
            light.sun_color[axis] = 1;
        } else {
            light.sun[axis] = float(back[axis] + 0.8 * up[axis] - 0.6 * right[axis]);
            light.sun_color[axis] = Vector{0.72f, 0.7f, 0.64f}[axis];
            light.sky_color[axis] = Vector{0.36f, 0.38f, 0.43f}[axis];
            light.ground_color[axis] = Vector{0.2f, 0.19f, 0.17f}[axis];
        }
    }
    light.flags = shading_ == Shading::studio ? KAKAN_LIGHT_SHADOWS : 0;
    light.shadow_distance = float(std::max(distance + 1.5 * extent.radius - near_plane, extent.radius));
    light.shadow_cascades = 2;
    light.shadow_size = 2048;
    recorder.set_light(light);
}

Point read_background(const char* text) {
    const Point color = read_point("--background", text);
    for (const double channel : color)
        if (channel < 0 || channel > 255)
            sample_fail("--background needs numbers from 0 to 255, not \"%s\"", text);
    return color;
}
