// Each value of the settings that a backend maps one by one, by what it draws.

#include "texturing.hpp"

namespace {

Scene stencil_scene(int width, int height) {
    return Scene(width, height, 0, [](auto&, auto& surface) { surface.flags = KAKAN_SURFACE_STENCIL; });
}

// Draws one pixel under a stencil test, and does `on_pass` to the buffer.
void dot(Scene& scene, int x, int y, Color color, uint32_t test, uint32_t reference,
         uint32_t on_pass = KAKAN_STENCIL_KEEP) {
    scene.recorder.set_stencil(kakan_stencil{test, reference, 0, 0, 0, 0, on_pass});
    scene.rect(x, y, 1, 1, color);
}

void write_stencil(Scene& scene, int x, int y, uint32_t value) {
    dot(scene, x, y, black, KAKAN_STENCIL_TEST_ALWAYS, value, KAKAN_STENCIL_REPLACE);
}

// The tests, and whether each passes what is less than the buffer's value, equal to it, and greater.
using Comparisons = std::vector<std::pair<uint32_t, const char*>>;

Picture passed(const Comparisons& tests) {
    Picture picture(3, int(tests.size()), black);
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < 3; x++)
            if (tests[size_t(y)].second[x] == '#') picture.at(x, y) = white;
    return picture;
}

} // namespace

CASE(draws, each_stencil_test_and_depth_test_passes_what_it_says) {
    const Comparisons stencil = {
        {KAKAN_STENCIL_TEST_EQUAL, ".#."},   {KAKAN_STENCIL_TEST_NOT_EQUAL, "#.#"},
        {KAKAN_STENCIL_TEST_LESS, "#.."},    {KAKAN_STENCIL_TEST_LESS_EQUAL, "##."},
        {KAKAN_STENCIL_TEST_GREATER, "..#"}, {KAKAN_STENCIL_TEST_GREATER_EQUAL, ".##"}};
    const Comparisons depth = {{KAKAN_DEPTH_TEST_EQUAL, ".#."},   {KAKAN_DEPTH_TEST_OFF, "###"},
                               {KAKAN_DEPTH_TEST_LESS, "#.."},    {KAKAN_DEPTH_TEST_LESS_EQUAL, "##."},
                               {KAKAN_DEPTH_TEST_GREATER, "..#"}, {KAKAN_DEPTH_TEST_GREATER_EQUAL, ".##"}};
    Scene scene = stencil_scene(3, 6);
    start(scene, target_desc({}));
    for (int y = 0; y < 6; y++)
        for (int x = 0; x < 3; x++)
            write_stencil(scene, x, y, 5), dot(scene, x, y, white, stencil[size_t(y)].first, uint32_t(4 + x));
    CHECK_SAME(scene.frame(), passed(stencil));

    scene.target(), scene.rect(0, 0, 3, 6, black);
    for (int y = 0; y < 6; y++) {
        scene.recorder.set_depth(depth[size_t(y)].first, KAKAN_DEPTH_WRITE_ON);
        for (int x = 0; x < 3; x++) scene.rect(x, y, 1, 1, white, float(x - 1) / 2);
    }
    CHECK_SAME(scene.frame(), passed(depth));
}

CASE(draws, each_stencil_action_writes_what_it_says_on_each_outcome) {
    constexpr uint32_t before[] = {0, 5, 255};
    const struct {
        uint32_t action, after[3];
    } rows[] = {{KAKAN_STENCIL_KEEP, {0, 5, 255}},
                {KAKAN_STENCIL_ZERO, {0, 0, 0}},
                {KAKAN_STENCIL_REPLACE, {9, 9, 9}},
                {KAKAN_STENCIL_INCREMENT, {1, 6, 255}},
                {KAKAN_STENCIL_DECREMENT, {0, 4, 254}},
                {KAKAN_STENCIL_INCREMENT_WRAP, {1, 6, 0}},
                {KAKAN_STENCIL_DECREMENT_WRAP, {255, 4, 254}},
                {KAKAN_STENCIL_INVERT, {255, 250, 0}}};
    Scene scene = stencil_scene(9, 8);
    start(scene, target_desc({}));
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 9; x++) {
            // Three columns each: the stencil test fails, the depth test fails, and both pass.
            const int outcome = x / 3;
            const auto on = [&](int which) { return which == outcome ? rows[y].action : KAKAN_STENCIL_KEEP; };
            const uint32_t test = outcome == 0 ? KAKAN_STENCIL_TEST_EQUAL : KAKAN_STENCIL_TEST_ALWAYS;
            write_stencil(scene, x, y, before[x % 3]);
            scene.recorder.set_stencil(kakan_stencil{test, 9, 0, 0, on(0), on(1), on(2)});
            scene.rect(x, y, 1, 1, red, outcome == 1 ? 0.5f : 0);
            dot(scene, x, y, white, KAKAN_STENCIL_TEST_EQUAL, rows[y].after[x % 3]);
        }
    CHECK_SAME(scene.frame(), Picture(9, 8, white));
}

CASE(draws, a_new_state_takes_the_fields_that_it_names_and_no_other) {
    Scene scene = stencil_scene(2, 1);
    const kakan::Shader shader =
        scene.make_shader(quad_vertex, "void main() { gl_FragColor = vec4(0.0, 0.0, 1.0, 1.0); }");
    const Color under{255, 0, 0, 128};
    auto state = kakan::desc<kakan_state_desc>();
    state.shader = shader, state.color_mask = KAKAN_KEEP_RED | KAKAN_KEEP_ALPHA, state.depth_bias = 16;
    state.stencil.test = KAKAN_STENCIL_TEST_NOT_EQUAL;
    state.depth_test = KAKAN_DEPTH_TEST_LESS, state.depth_write = KAKAN_DEPTH_WRITE_OFF,
    state.viewport = {1, 0, 2, 1};
    std::copy_n(place(1, 0, 1, 1).data(), 16, state.view);
    std::copy_n(pixels(1, 1).data(), 16, state.projection);
    const struct {
        uint32_t fields;
        Color left, right;
    } rows[] = {{0, green, under},
                {KAKAN_FIELD_SHADER, blue, under},
                {KAKAN_FIELD_VIEW, under, green},
                {KAKAN_FIELD_PROJECTION, green, green},
                {KAKAN_FIELD_VIEWPORT, under, green},
                {KAKAN_FIELD_DEPTH_TEST, under, under},
                {KAKAN_FIELD_DEPTH_WRITE, green, under},
                {KAKAN_FIELD_COLOR_MASK, {255, 255, 0, 128}, under},
                {KAKAN_FIELD_STENCIL, under, under},
                {KAKAN_FIELD_DEPTH_BIAS, under, under}};
    const kakan::Texture color = scene.make_target(2, 1),
                         both = scene.make_target(2, 1, KAKAN_FORMAT_DEPTH_STENCIL);
    for (const auto& row : rows) {
        start(scene, target_desc({{color, 0, 0}}, {both, 0, 0}));
        scene.rect(0, 0, 2, 1, under, 0.25f);
        state.fields = row.fields, scene.recorder.new_state(state);
        CHECK_EQ(scene.recorder.state().depth_write == KAKAN_DEPTH_WRITE_OFF,
                 row.fields == KAKAN_FIELD_DEPTH_WRITE);
        scene.rect(0, 0, 1, 1, green, 0.25f), scene.frame();
        CHECK_SAME(scene.read(color, 2, 1), Picture(2, 1, row.right).fill(0, 0, 1, 1, row.left), 1);
    }
}

CASE(draws, each_axis_wraps_as_its_sampler_says) {
    Scene scene(6, 6);
    Picture source(2, 2);
    source.pixels = {red, green, blue, yellow};
    const kakan::Texture texture = scene.make_texture(source);
    const kakan::Shader shader = sampling(scene, "sampler2D", "texture2D(u_texture, at * 3.0 - 1.0)");
    // The texel of each pixel, from one texture before it to one after.
    const std::pair<uint32_t, const char*> wraps[] = {
        {KAKAN_WRAP_CLAMP, "000111"}, {KAKAN_WRAP_REPEAT, "010101"}, {KAKAN_WRAP_MIRROR, "100110"}};
    for (const auto& [wrap_u, columns] : wraps)
        for (const auto& [wrap_v, rows] : wraps) {
            kakan_sampler_desc how = sampler(KAKAN_FILTER_NEAREST, wrap_u);
            how.wrap_v = wrap_v;
            Picture expected(6, 6);
            for (int y = 0; y < 6; y++)
                for (int x = 0; x < 6; x++) expected.at(x, y) = source.at(columns[x] - '0', rows[y] - '0');
            scene.target(), sample(scene, shader, texture, {0, 0, 6, 6}, how);
            CHECK_SAME(scene.frame(), expected);
        }
}

CASE(draws, a_file_is_srgb_if_the_host_says_so) {
    Scene scene(1, 1);
    const Color half{128, 128, 128, 128};
    image_of(Picture(1, 1, half)).write("half.png");
    const auto shown = [&](uint32_t flags, uint32_t format) {
        const kakan::Texture texture(scene.context, file_desc("half.png", flags));
        CHECK_EQ(texture.info().format, format);
        return scene.target(), scene.show(texture), scene.frame().at(0, 0);
    };
    CHECK_NEAR(shown(0, KAKAN_FORMAT_RGBA8), half);
    if (!scene.samples(KAKAN_FORMAT_RGBA8_SRGB))
        return CHECK_THROWS(shown(KAKAN_TEXTURE_SRGB, KAKAN_FORMAT_RGBA8_SRGB), KAKAN_ERROR_UNSUPPORTED,
                            "SRGB");
    CHECK_NEAR(shown(KAKAN_TEXTURE_SRGB, KAKAN_FORMAT_RGBA8_SRGB), (Color{55, 55, 55, 128}));
}
