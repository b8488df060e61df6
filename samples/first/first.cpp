// A first picture: one petal, drawn 300 times in one draw call, and saved as first.png.

#include <cmath>
#include <iostream>
#include <kakan.hpp>

int main() try {
    auto surface = kakan::desc<kakan_surface_desc>();
    surface.width = surface.height = 512;
    auto options = kakan::desc<kakan_context_desc>();
    options.surface = &surface;
    kakan::Context context(options);

    const float corners[] = {-1, 0, 0, -0.5f, 1.5f, 0, 1.5f, 0, 0, 0.5f, -1, 0};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    auto shape = kakan::desc<kakan_mesh_desc>();
    shape.vertices = corners;
    shape.vertex_count = 6;
    shape.vertex_stride = 2 * sizeof(float);
    shape.attributes = &position;
    shape.attribute_count = 1;
    shape.attribute_stride = sizeof position;
    const kakan::Mesh petal(context, shape);

    kakan::Recorder recorder(context);
    auto target = kakan::desc<kakan_target_desc>();
    target.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    target.clear_color[2] = 0.15f;
    target.clear_color[3] = 1;
    recorder.new_target(target);
    for (int i = 1; i <= 300; i++) {
        const float reach = std::sqrt(float(i) / 300);
        const float size = 0.02f + 0.05f * reach;
        const float c = std::cos(float(i) * 2.39996f), s = std::sin(float(i) * 2.39996f);
        const float place[16] = {size * c, size * s, 0, 0, -size * s,         size * c,          0, 0,
                                 0,        0,        1, 0, 0.85f * reach * c, 0.85f * reach * s, 0, 1};
        const float color[4] = {1, 0.9f - 0.6f * reach, 0.2f + 0.2f * reach, 1};
        recorder.draw(petal, place, color);
    }
    context.submit({recorder});
    context.render();
    context.surface().save_png("first.png");
    std::cout << "Wrote first.png\n";
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
