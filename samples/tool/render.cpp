// `kakan-tool render`: one picture of a model, as a game would draw it.

#include "stage.hpp"
#include "tool.hpp"

void render(Arguments arguments) {
    Stage stage;
    const char *eye = nullptr, *target = nullptr, *near_plane = nullptr, *far_plane = nullptr, *time = "0";
    std::vector<sample_flag> flags = stage.flags();
    flags.insert(flags.end(),
                 {{"--time", "SECONDS", "how far into the clip (0)", &time},
                  {"--eye", "X,Y,Z", "where the camera is; by default it frames the model", &eye},
                  {"--target", "X,Y,Z", "what it looks at", &target},
                  {"--near", "N", "the distance of the near plane", &near_plane},
                  {"--far", "F", "the distance of the far plane", &far_plane},
                  {"--stats", "FILE.json", "save the frame's counters", &stage.options.stats},
                  {"--headless", nullptr, "open no window, as is always the case", &arguments.ignored}});
    const char* path = arguments.parse("render MODEL", 1, flags)[0];
    stage.read_flags();
    sample_options& options = stage.options;
    sample_go_headless(&options, false);

    auto surface = kakan::desc<kakan_surface_desc>();
    surface.width = options.width;
    surface.height = options.height;
    auto context_desc = kakan::desc<kakan_context_desc>();
    context_desc.backend = options.backend;
    context_desc.surface = &surface;
    kakan::Context context(context_desc);

    auto model_desc = kakan::desc<kakan_model_desc>();
    model_desc.path = path;
    const kakan::Model model(context, model_desc);
    kakan::Figure figure;
    const std::optional<uint32_t> clip = stage.clip_of(model);
    if (clip) {
        kakan_animation animation{};
        animation.layers[0] = {*clip, float(read_number("--time", time)), 0, 1, KAKAN_PLAY_ONCE};
        figure = kakan::Figure(model);
        figure.set_pose(animation);
    }

    const Extent extent(model.info());
    const double aspect = double(options.width) / options.height;
    Viewpoint viewpoint = extent.seen_from(first_yaw, first_pitch, aspect);
    if (eye) viewpoint.eye = read_point("--eye", eye);
    if (target) viewpoint.target = read_point("--target", target);
    if (near_plane) viewpoint.near_plane = read_number("--near", near_plane);
    if (far_plane) viewpoint.far_plane = read_number("--far", far_plane);

    kakan::Recorder recorder(context);
    stage.begin(recorder, viewpoint, extent, aspect);
    recorder.draw(clip ? kakan_visual(figure) : kakan_visual(model));
    context.submit({recorder});
    context.render();
    // kakan has said why on stderr already, as it has printed each warning.
    if (context.stats().dropped_jobs > 0) sample_fail("\"%s\" could not be drawn", path);
    sample_finish(&options, context, "");
}
