// The image suite's harness. `suite --list` names the cases, and
// `suite CASE BACKEND [no-instancing] [lent]` runs one.

#ifndef HARNESS_HPP
#define HARNESS_HPP

#include <kakan.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

struct Case {
    // "draws" runs on every backend that draws, and "window" on those with a display;
    // "gl", "vulkan" and "null" run only there. tests/run/programs.rs has the rest.
    Case(const char* name, const char* needs, void (*run)());
};

#define CASE(needs, name)                         \
    static void name();                           \
    static Case name##_case(#name, #needs, name); \
    static void name()

[[noreturn]] void fail(const char* file, int line, const std::string& message);

template <class... Parts>
std::string text(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

#define CHECK(condition) ((condition) ? void() : fail(__FILE__, __LINE__, #condition))
#define CHECK_EQ(actual, expected)                                                         \
    do {                                                                                   \
        const auto a_ = (actual);                                                          \
        const decltype(a_) e_ = (expected);                                                \
        if (!(a_ == e_)) fail(__FILE__, __LINE__, text(#actual " is ", a_, ", not ", e_)); \
    } while (0)
#define CHECK_NEAR(actual, expected)                                                           \
    do {                                                                                       \
        const Color a_ = (actual), e_ = (expected);                                            \
        if (!a_.near(e_, 2)) fail(__FILE__, __LINE__, text(#actual " is ", a_, ", not ", e_)); \
    } while (0)
#define CHECK_HAS(whole, part)                          \
    (std::string(whole).find(part) != std::string::npos \
         ? void()                                       \
         : fail(__FILE__, __LINE__, text(whole, "\n  lacks: ", part)))

void check_throws(const char* file, int line, const std::function<void()>& call, kakan_status status,
                  const char* words);
#define CHECK_THROWS(call, status, words) \
    check_throws(                         \
        __FILE__, __LINE__, [&] { call; }, status, words)

struct Color {
    uint8_t r, g, b, a;

    bool near(Color other, int tolerance) const {
        return std::max({std::abs(r - other.r), std::abs(g - other.g), std::abs(b - other.b),
                         std::abs(a - other.a)}) <= tolerance;
    }
    bool operator==(Color other) const { return near(other, 0); }
    std::array<float, 4> floats() const { return {r / 255.0f, g / 255.0f, b / 255.0f, a / 255.0f}; }
};
std::ostream& operator<<(std::ostream& out, Color color);

constexpr Color nothing{0, 0, 0, 0}, black{0, 0, 0, 255}, white{255, 255, 255, 255}, red{255, 0, 0, 255},
    green{0, 255, 0, 255}, blue{0, 0, 255, 255}, yellow{255, 255, 0, 255}, magenta{255, 0, 255, 255};

struct Picture {
    int width, height;
    std::vector<Color> pixels;

    Picture(int w, int h, Color fill = nothing) : width(w), height(h), pixels(size_t(w) * h, fill) {}
    Color& at(int x, int y) { return pixels.at(size_t(y) * width + x); }
    Color at(int x, int y) const { return pixels.at(size_t(y) * width + x); }
    int count(Color color) const { return int(std::count(pixels.begin(), pixels.end(), color)); }
    Picture& fill(int x, int y, int w, int h, Color color);
    // Empty if no channel differs by more than the tolerance.
    std::string difference(const Picture& expected, int tolerance = 0) const;
};
#define CHECK_SAME(actual, ...) CHECK_EQ((actual).difference(__VA_ARGS__), "")

using Matrix = std::array<float, 16>;
Matrix operator*(const Matrix& a, const Matrix& b);
// Maps the unit square to a rectangle.
Matrix place(float x, float y, float width, float height, float z = 0);
// A projection from pixels, with row 0 at the top and Z from -1 (near) to 1 (far).
Matrix pixels(int width, int height);
Matrix perspective(float tan_half_view, float near, float far);
// A view from `eye`, turned left by `yaw` from looking along -Z, and down by `pitch`.
Matrix look(std::array<float, 3> eye, float yaw, float pitch);

kakan_shader_desc shader_desc(const std::string& vertex, const std::string& fragment,
                              const char* label = nullptr);

kakan_sampler_desc sampler(uint32_t filter, uint32_t wrap = KAKAN_WRAP_CLAMP, uint32_t flags = 0);

// The backend under test, and the context flags that go with it.
extern uint32_t backend, backend_flags;
// Whether scenes use a GL context of the test's, instead of kakan's own.
extern bool lends_gl;
const kakan_gl_host_desc* lent_gl();

// A context with validation on. An event that reports a fault fails the case, unless it is taken.
class Scene {
public:
    kakan::Context context;
    kakan::Recorder recorder;
    // The unit square with texture coordinates, counter-clockwise under `pixels`. `other` is a copy.
    kakan::Mesh quad, other;
    kakan_uniform u_texture;
    int width, height;

    using Tweak = std::function<void(kakan_context_desc&, kakan_surface_desc&)>;
    Scene(int width, int height, uint32_t flags = 0, const Tweak& tweak = {});
    ~Scene();

    kakan::Mesh make_quad();
    kakan::Texture make_target(int width, int height, uint32_t format = KAKAN_FORMAT_RGBA8,
                               uint32_t samples = 1);
    kakan::Texture make_texture(const Picture& picture, uint32_t format = KAKAN_FORMAT_RGBA8);
    kakan::Shader make_shader(const std::string& vertex, const std::string& fragment,
                              const char* label = nullptr);

    // Starts a target on the surface, or on a texture of the same size, under `pixels`.
    kakan_target target(std::optional<Color> clear = black, kakan_texture color = {}, const char* label = "");
    void rect(int x, int y, int w, int h, Color color, float z = 0) { rect(quad, x, y, w, h, color, z); }
    void rect(const kakan::Mesh& mesh, int x, int y, int w, int h, Color color, float z = 0);
    // Covers the target with a texture, pixel for pixel.
    void show(kakan_texture texture, Color tint = white, uint32_t sampler_flags = 0);

    // Submits, renders and reads the surface.
    Picture frame();
    // Shows the last frame again, but has it drawn a second time, and reads the surface.
    Picture redraw();
    Picture read() const;
    Picture read(const kakan::Texture& texture, int w, int h) const;
    kakan_stats stats() const { return context.stats(); }
    // Whether instances of a mesh share a draw call here, so that counts of those mean something.
    bool merges() const;
    bool has(uint32_t feature) const { return context.info().features & feature; }
    bool draws_into(uint32_t format) const { return context.info().target_formats >> format & 1; }
    bool samples(uint32_t format) const { return context.info().texture_formats >> format & 1; }
    // Takes the oldest fault, which must be of this kind and code, and gives its message.
    std::string take_fault(uint32_t kind, kakan_status status);
    std::vector<kakan_event> take_faults() { return std::exchange(faults_, {}); }
    // Of those delivered so far.
    int count_events(uint32_t kind) { return counts_[kind]; }
    // Destroys the context, and goes on with the one in a snapshot or a capture.
    void reopen(const char* path);

private:
    void listen();

    std::map<uint32_t, int> counts_;
    std::vector<kakan_event> faults_;
    uint32_t flags_;
};

#define CHECK_DRAWS(scene, count) \
    if ((scene).merges()) CHECK_EQ((scene).stats().draw_calls, count)

#endif
