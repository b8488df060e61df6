// Shows a glTF file as its first clip poses it, and saves model.png. See docs/guides/model.md.

#include <cmath>
#include <iostream>
#include <kakan.hpp>

int main(int argc, char** argv) try {
    kakan::Context context(720, 480, 4); // Off screen, with 4 samples a pixel.
    const kakan::Model model(context, argc > 1 ? argv[1] : "models/windmill.glb");

    // Models come in any size, so stand back by the size of this one's box.
    const kakan_model_info info = model.info();
    const float *low = info.low, *high = info.high;
    const float size = std::hypot(high[0] - low[0], high[1] - low[1], high[2] - low[2]);
    const float x = (low[0] + high[0]) / 2, y = (low[1] + high[1]) / 2, z = (low[2] + high[2]) / 2;
    const auto view = kakan::look_at({x - 0.7f * size, y + 0.3f * size, z + 1.35f * size}, {x, y, z});
    const auto projection = kakan::perspective(0.66, 720.0 / 480, size / 10, size * 10);

    kakan::Figure figure(model);
    kakan_animation animation{};
    if (info.clip_count > 0) animation.layers[0] = {/*clip*/ 0, /*time*/ 0, /*speed*/ 1, /*weight*/ 1, 0};
    kakan::Recorder recorder(context);

    // One frame. A game does this in its loop, with the seconds since the last one.
    model.tick(animation, 1.0f / 3);
    figure.set_pose(animation);
    recorder.new_target(kakan::cleared({0.55f, 0.73f, 0.9f, 1}));
    recorder.set_camera(view, projection);
    recorder.draw(figure);
    context.show(recorder);

    context.surface().save_png("model.png");
    std::cout << "Wrote model.png\n";
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
