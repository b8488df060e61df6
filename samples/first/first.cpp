// A first picture: one petal, drawn 300 times in one draw call, and saved as first.png.

#include <cmath>
#include <iostream>
#include <kakan.hpp>

int main() try {
    kakan::Context context(512, 512);
    const auto petal = kakan::Mesh::triangles(
        context, {{-1, 0, 0}, {0, -0.5f, 0}, {1.5f, 0, 0}, {1.5f, 0, 0}, {0, 0.5f, 0}, {-1, 0, 0}});

    kakan::Recorder recorder(context);
    recorder.new_target(kakan::cleared({0, 0, 0.15f, 1}));
    for (int i = 1; i <= 300; i++) {
        const float reach = std::sqrt(float(i) / 300);
        const float size = 0.02f + 0.05f * reach;
        const float c = std::cos(float(i) * 2.39996f), s = std::sin(float(i) * 2.39996f);
        const kakan::Matrix place = {size * c, size * s, 0, 0, -size * s,         size * c,          0, 0,
                                     0,        0,        1, 0, 0.85f * reach * c, 0.85f * reach * s, 0, 1};
        recorder.draw(petal, place, {1, 0.9f - 0.6f * reach, 0.2f + 0.2f * reach, 1});
    }
    context.show(recorder);
    context.surface().save_png("first.png");
    std::cout << "Wrote first.png\n";
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
