#include "harness.hpp"

#include <iostream>

namespace {

std::map<std::string, std::pair<const char*, void (*)()>>& cases() {
    static std::map<std::string, std::pair<const char*, void (*)()>> all;
    return all;
}

} // namespace

uint32_t backend, backend_flags;
bool lends_gl;

Case::Case(const char* name, const char* needs, void (*run)()) { cases()[name] = {needs, run}; }

void fail(const char* file, int line, const std::string& message) {
    std::cerr << file << ":" << line << ": " << message << std::endl;
    std::_Exit(1);
}

void check_throws(const char* file, int line, const std::function<void()>& call, kakan_status status,
                  const char* words) {
    try {
        call();
    } catch (const kakan::Error& error) {
        if (error.status() == status && std::strstr(error.what(), words)) return;
        fail(file, line, text("the wrong error: ", error.name(), ": ", error.what()));
    }
    fail(file, line, "nothing failed");
}

std::ostream& operator<<(std::ostream& out, Color color) {
    return out << "(" << +color.r << ", " << +color.g << ", " << +color.b << ", " << +color.a << ")";
}

Picture& Picture::fill(int x, int y, int w, int h, Color color) {
    for (int row = y; row < y + h; row++) std::fill_n(&at(x, row), w, color);
    return *this;
}

std::string Picture::difference(const Picture& expected, int tolerance) const {
    if (width != expected.width || height != expected.height) return "another size";
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            if (!at(x, y).near(expected.at(x, y), tolerance))
                return text(at(x, y), " for ", expected.at(x, y), " at ", x, ", ", y);
    return "";
}

Matrix operator*(const Matrix& a, const Matrix& b) {
    Matrix product{};
    for (int i = 0; i < 64; i++) product[i / 4] += a[i % 4 * 4 + i / 4 % 4] * b[i / 16 * 4 + i % 4];
    return product;
}

Matrix place(float x, float y, float width, float height, float z) {
    return {width, 0, 0, 0, 0, height, 0, 0, 0, 0, 1, 0, x, y, z, 1};
}

Matrix pixels(int width, int height) { return place(-1, 1, 2.0f / float(width), -2.0f / float(height)); }

Matrix perspective(float tan_half_view, float near, float far) {
    const float scale = 1 / tan_half_view;
    return {scale,
            0,
            0,
            0,
            0,
            scale,
            0,
            0,
            0,
            0,
            (far + near) / (near - far),
            -1,
            0,
            0,
            2 * far * near / (near - far),
            0};
}

Matrix look(std::array<float, 3> eye, float yaw, float pitch) {
    const float sy = std::sin(yaw), cy = std::cos(yaw), sp = std::sin(pitch), cp = std::cos(pitch);
    const Matrix turn = {cy, -sy * sp, sy * cp, 0, 0, cp, sp, 0, -sy, -cy * sp, cy * cp, 0, 0, 0, 0, 1};
    return turn * place(-eye[0], -eye[1], 1, 1, -eye[2]);
}

Scene::Scene(int w, int h, uint32_t flags, const Tweak& tweak)
    : width(w), height(h), flags_(flags | backend_flags) {
    auto surface = kakan::desc<kakan_surface_desc>();
    surface.width = uint32_t(w);
    surface.height = uint32_t(h);
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = backend;
    desc.flags = flags_ | KAKAN_CONTEXT_DEBUG;
    desc.surface = &surface;
    if (lends_gl) desc.gl = lent_gl();
    if (tweak) tweak(desc, surface);
    context = kakan::Context(desc);
    CHECK_EQ(context.info().backend, backend);
#ifndef _WIN32
    CHECK(backend == KAKAN_BACKEND_NULL || context.info().validation || desc.vulkan);
#endif
    listen();
    recorder = kakan::Recorder(context);
    quad = make_quad();
    other = make_quad();
    u_texture = context.uniform("u_texture");
}

void Scene::listen() {
    const auto collect = [](const kakan_event* event, void* user) {
        Scene& scene = *static_cast<Scene*>(user);
        scene.counts_[event->kind]++;
#ifdef _WIN32
        // Wine has no layers. tests/run/wine.rs has the one below it watch instead.
        if (std::strstr(event->message, "validation was asked for")) return;
#endif
        if (event->status != KAKAN_OK) scene.faults_.push_back(*event);
    };
    context.set_event_callback(collect, this);
}

void Scene::reopen(const char* path) {
    CHECK(faults_.empty());
    context = {};
    for (const kakan_event& fault : take_faults()) CHECK_EQ(fault.status, KAKAN_ERROR_LEAK);
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = backend;
    desc.flags = flags_ | KAKAN_CONTEXT_DEBUG;
    if (lends_gl) desc.gl = lent_gl();
    context = kakan::Context(desc, path);
    listen();
}

Scene::~Scene() {
    quad = {};
    other = {};
    context = {};
    if (!faults_.empty())
        fail(__FILE__, __LINE__, text("an event that the case did not expect: ", faults_[0].message));
}

bool Scene::merges() const {
    return !(flags_ & KAKAN_CONTEXT_NO_INSTANCING) && has(KAKAN_FEATURE_INSTANCING);
}

std::string Scene::take_fault(uint32_t kind, kakan_status status) {
    CHECK(!faults_.empty());
    const kakan_event event = faults_.front();
    faults_.erase(faults_.begin());
    if (event.kind != kind || event.status != status)
        fail(__FILE__, __LINE__, text("the wrong event: ", event.message));
    return event.message;
}

kakan::Mesh Scene::make_quad() {
    const float corners[] = {0, 0, 0, 1, 1, 0, 1, 1};
    const uint16_t indices[] = {0, 1, 2, 2, 1, 3};
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                          {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 0}};
    return {context,
            {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLES, 4, 8, 6, KAKAN_INDEX_UINT16, 2,
             sizeof(kakan_attribute), corners, indices, attributes, "quad", nullptr}};
}

kakan::Texture Scene::make_target(int w, int h, uint32_t format, uint32_t samples) {
    return {context,
            {sizeof(kakan_texture_desc), uint32_t(w), uint32_t(h), format, KAKAN_TEXTURE_TARGET, 0, samples,
             0, 0, 0, nullptr, 0, nullptr}};
}

kakan::Texture Scene::make_texture(const Picture& picture, uint32_t format) {
    return {context,
            {sizeof(kakan_texture_desc), uint32_t(picture.width), uint32_t(picture.height), format, 0, 0, 0,
             0, 0, 0, picture.pixels.data(), picture.pixels.size() * 4, nullptr}};
}

kakan_shader_desc shader_desc(const std::string& vertex, const std::string& fragment, const char* label) {
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = vertex.c_str();
    desc.fragment_source = fragment.c_str();
    desc.debug_label = label;
    return desc;
}

kakan_sampler_desc sampler(uint32_t filter, uint32_t wrap, uint32_t flags) {
    auto desc = kakan::desc<kakan_sampler_desc>();
    desc.filter = filter, desc.wrap_u = desc.wrap_v = wrap, desc.flags = flags;
    return desc;
}

kakan::Shader Scene::make_shader(const std::string& vertex, const std::string& fragment, const char* label) {
    return {context, shader_desc(vertex, fragment, label)};
}

kakan_target Scene::target(std::optional<Color> clear, kakan_texture color, const char* label) {
    auto desc = kakan::desc<kakan_target_desc>();
    desc.flags = clear ? KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH : 0;
    desc.colors[0].texture = color;
    std::copy_n(clear.value_or(nothing).floats().data(), 4, desc.clear_color);
    desc.debug_label = label;
    const kakan_target handle = recorder.new_target(desc);
    recorder.set_camera(nullptr, pixels(width, height).data());
    return handle;
}

void Scene::rect(const kakan::Mesh& mesh, int x, int y, int w, int h, Color color, float z) {
    recorder.draw(mesh, place(float(x), float(y), float(w), float(h), z).data(), color.floats().data());
}

void Scene::show(kakan_texture texture, Color tint, uint32_t sampler_flags) {
    const kakan::Pushed pushed(recorder);
    const kakan_sampler_desc nearest = sampler(KAKAN_FILTER_NEAREST, KAKAN_WRAP_CLAMP, sampler_flags);
    recorder.set_texture(u_texture, texture, &nearest);
    rect(0, 0, width, height, tint);
}

Picture Scene::redraw() {
    context.set_overlay(KAKAN_OVERLAY_STATS);
    context.set_overlay(0);
    CHECK(context.repeat());
    return read();
}

Picture Scene::frame() {
    context.submit({recorder});
    CHECK(context.render());
    return read();
}

Picture Scene::read() const {
    Picture picture(width, height);
    context.surface().read(picture.pixels.data(), picture.pixels.size() * 4);
    return picture;
}

Picture Scene::read(const kakan::Texture& texture, int w, int h) const {
    Picture picture(w, h);
    texture.read(picture.pixels.data(), picture.pixels.size() * 4);
    return picture;
}

int main(int argc, char** argv) try {
    const std::vector<std::string> args(argv + 1, argv + argc);
    if (args.at(0) == "--list") {
        for (const auto& [name, entry] : cases()) std::cout << name << " " << entry.first << "\n";
        return 0;
    }
    backend = uint32_t(std::stoul(args.at(1)));
    const auto has = [&](const char* word) { return std::count(args.begin(), args.end(), word) > 0; };
    backend_flags = has("no-instancing") ? KAKAN_CONTEXT_NO_INSTANCING : 0;
    lends_gl = has("lent");
    cases().at(args[0]).second();
} catch (const std::exception& error) {
    fail(__FILE__, __LINE__, error.what());
}
