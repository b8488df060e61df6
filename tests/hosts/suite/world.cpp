#include "world.hpp"

#include <chrono>
#include <filesystem>
#include <fstream>

namespace {

kakan::Tilemap make_map(kakan_context context, const char* label) {
    const uint32_t kinds[] = {1, 1, 2, 1, 300, 2};
    const kakan_tile_kind sand = {1, KAKAN_SHAPE_SAND, 0, {}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &sand, style.kind_count = 1, style.kind_stride = sizeof sand, style.sand_subdivisions = 2;
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = 3, desc.height = 2, desc.kinds = kinds, desc.style = &style, desc.debug_label = label;
    return {context, desc};
}

} // namespace

World::World(Scene& in) : scene(in) {
    destroyed = scene.make_quad().handle();
    edited = scene.make_texture(Picture(2, 2, blue));
    const kakan_rect corner = {1, 1, 1, 1};
    edited.write(&corner, &yellow, 4);
    painted = scene.make_target(64, 48);
    tinted =
        scene.make_shader("attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
                          "uniform vec4 u_tint; void main() { gl_FragColor = u_tint; }", "tinted");
    u_tint = scene.context.uniform("u_tint");
    west = make_map(scene.context, "west");
    east = make_map(scene.context, "east");
    west.link(KAKAN_NEIGHBOR_E, east);
    east.set_tile(0, 0, 2);
}

void World::paint() {
    scene.target(green, painted, "painting");
    scene.rect(0, 0, 32, 24, red);
}

void World::record() {
    kakan::Recorder& recorder = scene.recorder;
    scene.target(black, {}, "screen");
    const kakan_sampler_desc nearest = sampler(KAKAN_FILTER_NEAREST);
    recorder.set_texture(scene.u_texture, edited, &nearest);
    scene.rect(0, 0, 16, 16, white);
    recorder.set_texture(scene.u_texture, painted, &nearest);
    scene.rect(16, 0, 16, 16, white);
    recorder.set_texture(scene.u_texture, {});
    {
        const kakan::Pushed pushed(recorder);
        recorder.set_shader(tinted);
        recorder.set_uniform(u_tint, KAKAN_UNIFORM_VEC4, magenta.floats().data());
        scene.rect(32, 0, 8, 16, white);
        scene.rect(48, 0, 8, 16, white);
    }
    // From above: X to the right, and Z down.
    for (int i = 0; i < 2; i++) {
        const Matrix flat = {10, 0, 0, 0, 0, 0, -0.5f, 0, 0, 10, 0, 0, float(2 + 30 * i), 22, 0, 1};
        recorder.draw(i == 0 ? west : east, flat.data());
    }
}

Picture World::first_frame() {
    paint();
    const Picture picture = frame();
    CHECK(picture.at(4, 4) == blue && picture.at(12, 12) == yellow);
    CHECK(picture.at(20, 4) == red && picture.at(28, 12) == green);
    CHECK_EQ(picture.count(magenta), 2 * 8 * 16);
    CHECK_EQ(picture.count(black), 64 * 48 - 3 * 16 * 16 - 60 * 20);
    return picture;
}

long count_files(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
}

#ifndef _WIN32
long count_threads() { return count_files("/proc/self/task"); }
#endif

std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    CHECK(file.is_open());
    return text(file.rdbuf());
}

void write_file(const std::string& path, const std::string& content) {
    CHECK(bool(std::ofstream(path, std::ios::binary) << content));
}

void eventually(const std::function<bool()>& step) {
    const auto start = std::chrono::steady_clock::now();
    while (!step()) {
        CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(120));
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}
