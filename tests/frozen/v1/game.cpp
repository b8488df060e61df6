// A small game that plays itself, and checks its frames against what version 1 of the API promises.
// Usage: game BACKEND_NUMBER [PICTURE.png]

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <kakan.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Color = std::array<float, 4>;

enum Kind : uint32_t { wall = 1, grass, coin };
constexpr int columns = 16, rows = 8, tile = 16, small_tile = 4, all_coins = 4;
constexpr char plan[] = "################"
                        "#....#.....o...#"
                        "#....#.........#"
                        "#..o.#...###...#"
                        "#........###...#"
                        "#.###...o......#"
                        "#.............o#"
                        "################";
// It walks into a wall once, and takes two coins.
constexpr char input[] = "RRDDDDRRRRRDU";

constexpr kakan_rect screen = {0, 0, 256, 176}, panel = {0, 0, 256, 48}, field = {0, 48, 256, 128},
                     inset = {184, 8, 64, 32};
constexpr Color paints[] = {{}, {0.4f, 0.4f, 0.6f, 1}, {0.2f, 0.6f, 0.2f, 1}, {1, 0.8f, 0, 1}};
constexpr Color sky = {0.2f, 0.4f, 0.8f, 1}, shade = {0, 0, 0, 0.6f}, ink = {1, 1, 0.6f, 1},
                coat = {0.8f, 0.2f, 0.2f, 1}, face = {1, 0.8f, 0.6f, 1};

// X runs right and Z down, the whole level fills the viewport, and what is higher is nearer.
constexpr float from_above[16] = {2.0f / columns, 0, 0, 0,  0, 0, -0.5f, 0, 0,
                                  -2.0f / rows,   0, 0, -1, 1, 0, 1};

void expect(bool holds, const std::string& otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
}

void expect_count(const char* what, uint64_t found, uint64_t wanted) {
    expect(found == wanted, what + (": " + std::to_string(found)) + ", not " + std::to_string(wanted));
}

// What a picture should be, worked out on the CPU.
struct Canvas {
    int width;
    std::vector<Color> pixels;

    explicit Canvas(kakan_rect size) : width(int(size.width)), pixels(size.width * size.height, sky) {}

    void fill(kakan_rect area, Color color) {
        for (int y = area.y; y < area.y + int(area.height); y++)
            for (int x = area.x; x < area.x + int(area.width); x++)
                for (int i = 0; i < 3; i++)
                    pixels[y * width + x][i] += (color[i] - pixels[y * width + x][i]) * color[3];
    }
    void fill_tiles(int left, int top, int side, const std::vector<uint32_t>& kinds) {
        for (int at = 0; at < columns * rows; at++)
            fill({left + at % columns * side, top + at / columns * side, uint32_t(side), uint32_t(side)},
                 paints[kinds[at]]);
    }
    // Within `text` a pixel may be ink, since the glyphs' shapes are no promise. Gives how many are.
    int compare(const char* what, const std::vector<uint8_t>& drawn, kakan_rect text = {}) const {
        expect_count(what, drawn.size(), pixels.size() * 4);
        int inked = 0;
        for (int at = 0; at < int(pixels.size()); at++) {
            const uint8_t* rgba = &drawn[at * 4];
            const auto is = [rgba](const float* color) {
                for (int i = 0; i < 4; i++)
                    if (std::abs(rgba[i] - int(color[i] * 255 + 0.5f)) > 3) return false;
                return true;
            };
            if (is(pixels[at].data())) continue;
            const int x = at % width, y = at / width;
            expect(uint32_t(x - text.x) < text.width && uint32_t(y - text.y) < text.height && is(ink.data()),
                   what + (" has a wrong pixel at " + std::to_string(x)) + ", " + std::to_string(y));
            inked++;
        }
        return inked;
    }
};

kakan::Tilemap make_level(kakan_context context, const std::vector<uint32_t>& kinds) {
    kakan_tile_kind looks[3] = {};
    for (uint32_t kind = wall; kind <= coin; kind++) {
        looks[kind - 1].kind = kind;
        std::copy_n(paints[kind].data(), 3, looks[kind - 1].color);
    }
    auto style = kakan::desc<kakan_tile_style>();
    style.flags = KAKAN_TILE_STYLE_FLAT;
    style.kinds = looks, style.kind_count = 3, style.kind_stride = sizeof looks[0];
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = columns, desc.height = rows, desc.kinds = kinds.data(), desc.style = &style;
    return {context, desc};
}

// Half a tile wide, in the middle of one, and above it.
kakan::Mesh make_hero(kakan_context context) {
    const float corners[] = {0.25f, 1, 0.125f, 0.25f, 1, 0.875f, 0.75f, 1, 0.125f, 0.75f, 1, 0.875f};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.topology = KAKAN_TOPOLOGY_TRIANGLE_STRIP;
    desc.vertices = corners, desc.vertex_count = 4, desc.vertex_stride = 3 * sizeof(float);
    desc.attributes = &position, desc.attribute_count = 1, desc.attribute_stride = sizeof position;
    return {context, desc};
}

kakan::Shader make_skin(kakan_context context) {
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = R"(
        attribute vec3 a_position; varying vec4 v_coat; varying float v_down;
        void main() { gl_Position = kakan_clip(a_position); v_coat = kakan_value(); v_down = a_position.z; })";
    desc.fragment_source = R"(
        uniform vec4 u_face; varying vec4 v_coat; varying float v_down;
        void main() { gl_FragColor = v_down < 0.375 ? u_face : v_coat; })";
    return {context, desc};
}

void start_target(kakan::Recorder& recorder, const char* label, kakan_texture texture = {}) {
    auto desc = kakan::desc<kakan_target_desc>();
    desc.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    desc.colors[0].texture = texture, desc.debug_label = label;
    std::copy(sky.begin(), sky.end(), desc.clear_color);
    recorder.new_target(desc);
    recorder.set_camera(nullptr, from_above);
}

void add_rect(kakan::Recorder& recorder, kakan_rect area, const float* color, kakan_texture texture = {}) {
    auto desc = kakan::desc<kakan_rect_desc>();
    desc.area = area, desc.color = color, desc.texture = texture;
    recorder.rect(desc);
}

void play(kakan::Context& context, const char* picture_path) {
    std::vector<uint32_t> kinds;
    for (const char mark : std::string(plan))
        kinds.push_back(mark == '#' ? wall : mark == 'o' ? coin : grass);
    kakan::Tilemap level = make_level(context, kinds);
    const kakan::Mesh hero = make_hero(context);
    const kakan::Shader skin = make_skin(context);
    auto shape = kakan::desc<kakan_texture_desc>();
    shape.width = inset.width, shape.height = inset.height, shape.flags = KAKAN_TEXTURE_TARGET;
    const kakan::Texture thumbnail(context, shape);
    kakan::Recorder recorder(context);

    int x = 1, y = 1, coins = 0, frames = 0;
    for (const char key : std::string(input)) {
        const kakan_rect next = {x + (key == 'R') - (key == 'L'), y + (key == 'D') - (key == 'U'), 1, 1};
        uint32_t kind = 0;
        level.read(&next, &kind, nullptr, nullptr, 1);
        if (kind != wall) x = next.x, y = next.y;
        if (kind == coin) level.set_tile(x, y, kinds[y * columns + x] = grass), coins++;

        // The hero comes first, so only the depth test keeps the level off it.
        start_target(recorder, "screen");
        {
            const kakan::Pushed in_field(recorder);
            recorder.set_viewport(field);
            const float place[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, float(x), 0, float(y), 1};
            recorder.set_shader(skin);
            recorder.set_uniform(context.uniform("u_face"), KAKAN_UNIFORM_VEC4, face.data());
            recorder.draw(hero, place, coat.data());
            recorder.set_shader({});
            recorder.draw(level);
        }
        const std::string score = "Coins:" + std::to_string(coins) + "/" + std::to_string(all_coins);
        auto text = kakan::desc<kakan_text_desc>();
        text.x = text.y = 8, text.text = score.c_str(), text.color = ink.data();
        const kakan_rect bar = {8, 30, uint32_t(160 * coins / all_coins), 10}, words = kakan::measure(text);
        add_rect(recorder, panel, shade.data());
        add_rect(recorder, bar, paints[coin].data());
        recorder.text(text);
        add_rect(recorder, inset, nullptr, thumbnail);
        // It is drawn before the screen that shows it, and keeps its picture in the other frames.
        const bool has_changed = frames == 0 || kind == coin;
        if (has_changed) start_target(recorder, "thumbnail", thumbnail), recorder.draw(level);
        context.submit({recorder});
        expect(context.render(), "there was no frame to render");

        const kakan_stats stats = context.stats();
        expect_count("frames", stats.frames, ++frames);
        expect_count("targets", stats.targets, 1 + has_changed);
        expect_count("jobs", stats.jobs, 5 + score.size() + has_changed);
        expect_count("dropped jobs", stats.dropped_jobs, 0);
        expect(stats.draw_calls <= 4u + has_changed || !(context.info().features & KAKAN_FEATURE_INSTANCING),
               "a frame took " + std::to_string(stats.draw_calls) + " draw calls");
        expect_count("the text's width", words.width, 8 * score.size());
        if (!has_changed && input[frames]) continue;

        Canvas wanted(screen);
        wanted.fill_tiles(field.x, field.y, tile, kinds);
        wanted.fill({x * tile + 4, field.y + y * tile + 2, 8, 12}, coat);
        wanted.fill({x * tile + 4, field.y + y * tile + 2, 8, 4}, face);
        wanted.fill(panel, shade), wanted.fill(bar, paints[coin]);
        wanted.fill_tiles(inset.x, inset.y, small_tile, kinds);
        std::vector<uint8_t> drawn(wanted.pixels.size() * 4);
        context.surface().read(drawn.data(), drawn.size());
        if (picture_path) context.surface().save_png(picture_path);
        const int inked = wanted.compare("the screen", drawn, words), room = int(words.width * words.height);
        expect(inked > room / 20 && inked < room / 2, "the text has " + std::to_string(inked) + " pixels");
    }
    expect(x == 8 && y == 4 && coins == 2, "the hero went astray");

    uint8_t connected = 0, walls = 0;
    const kakan_rect corner = {0, 0, 1, 1};
    level.read(&corner, nullptr, &connected, &walls, 1);
    expect_count("the corner's connections", connected, KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_S);
    expect_count("the corner's walls", walls, KAKAN_NEIGHBOR_SE);
    expect_count("the status of a tile past the edge", kakan_tilemap_set_tile(level, columns, 0, wall),
                 KAKAN_ERROR_OUT_OF_RANGE);

    const kakan::Readback readback(thumbnail);
    for (const uint64_t start = kakan::now(); !readback.get(); context.flush())
        expect(kakan::now() - start < 60'000'000'000, "the thumbnail never came back");
    Canvas wanted(inset);
    wanted.fill_tiles(0, 0, small_tile, kinds);
    wanted.compare("the thumbnail", readback.get()->pixels);
}

} // namespace

int main(int argc, char** argv) try {
    expect(argc == 2 || argc == 3, "usage: game BACKEND_NUMBER [PICTURE.png]");
    int faults = 0;
    {
        auto surface = kakan::desc<kakan_surface_desc>();
        surface.width = screen.width, surface.height = screen.height;
        auto desc = kakan::desc<kakan_context_desc>();
        desc.backend = uint32_t(std::atoi(argv[1])), desc.surface = &surface;
        kakan::Context context(desc);
        expect_count("the backend", context.info().backend, desc.backend);
        const auto listen = [](const kakan_event* event, void* user) {
            if (event->status == KAKAN_OK && event->kind != KAKAN_EVENT_WARNING) return;
            std::fprintf(stderr, "%s\n", event->message);
            ++*static_cast<int*>(user);
        };
        context.set_event_callback(listen, &faults);
        play(context, argc == 3 ? argv[2] : nullptr);
    }
    expect_count("faults", faults, 0);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
