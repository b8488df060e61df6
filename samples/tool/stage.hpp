// How `kakan-tool render` and `kakan-tool view` show a model.

#ifndef TOOL_STAGE_HPP
#define TOOL_STAGE_HPP

#include <array>
#include <kakan.hpp>
#include <optional>

#include "camera.hpp"
#include "sample.h"

using Point = std::array<double, 3>;

// Up is +Y, and the vertical field of view is 40 degrees.
struct Viewpoint {
    Point eye{}, target{};
    // Each that is absent is fitted to the model.
    std::optional<double> near_plane, far_plane;
};

// The box around a model's rest pose.
struct Extent {
    explicit Extent(const kakan_model_info& info);

    // Where all of it is seen from, by a camera that is turned about Y by `yaw` and looks down by `pitch`.
    Viewpoint seen_from(double yaw, double pitch, double aspect, double zoom = 1) const;

    Point center{};
    double radius = 0;
};

constexpr double first_yaw = 0.6, first_pitch = 0.35;

// The flags that both commands have.
class Stage {
public:
    std::vector<sample_flag> flags();
    // Reads the flags' arguments, or exits.
    void read_flags();

    // The first clip to play, if there is one; or exits.
    std::optional<uint32_t> clip_of(const kakan::Model& model) const;

    // Records a target and its state, ready for a job of the model.
    void begin(kakan::Recorder& recorder, const Viewpoint& viewpoint, const Extent& extent,
               double aspect) const;

    sample_options options{};

private:
    enum class Shading { base, sun, studio };

    const char *backend_text_ = "auto", *size_text_ = "1280x720", *background_text_ = "64,96,128";
    const char *shading_text_ = "studio", *clip_text_ = nullptr;
    Point background_{};
    Shading shading_ = Shading::studio;
};

// These read a flag's argument, or exit.
double read_number(const char* flag, const char* text);
Point read_point(const char* flag, const char* text);
Point read_background(const char* text);

#endif
