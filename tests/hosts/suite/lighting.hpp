// What the cases about lights, shadows and effects share.

#ifndef LIGHTING_HPP
#define LIGHTING_HPP

#include "cells.hpp"
#include "gltf.hpp"

using Vector = std::array<double, 3>;
inline double dot(Vector a, Vector b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Vector unit(Vector a) {
    return {a[0] / std::sqrt(dot(a, a)), a[1] / std::sqrt(dot(a, a)), a[2] / std::sqrt(dot(a, a))};
}
constexpr Vector upward{0, 1, 0};

inline double from_srgb(double value) {
    return value < 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}
inline double to_srgb(double light) {
    return light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}
inline uint8_t to_byte(double value) { return uint8_t(std::clamp(value, 0.0, 1.0) * 255 + 0.5); }
inline Color grey_of(double value) { return {to_byte(value), to_byte(value), to_byte(value), 255}; }

// One channel of the BRDF of glTF's Appendix B, times π and the cosine, with Burley's subsurface term.
inline double brdf(double base, Vector n, Vector l, Vector v, double metalness = 0, double roughness = 1,
                   double subsurface = 0) {
    const Vector h = unit({l[0] + v[0], l[1] + v[1], l[2] + v[2]});
    const double nl = dot(n, l), nv = dot(n, v), nh = dot(n, h), vh = dot(v, h), a2 = std::pow(roughness, 4);
    if (nl <= 0) return 0;
    const auto mix = [](double x, double y, double t) { return x + (y - x) * t; };
    const auto schlick = [](double cosine) { return std::pow(1 - cosine, 5); };
    const double distribution = a2 / (M_PI * std::pow(nh * nh * (a2 - 1) + 1, 2));
    const double visibility =
        0.5 / (nl * std::sqrt(a2 + (1 - a2) * nv * nv) + nv * std::sqrt(a2 + (1 - a2) * nl * nl));
    const double retro = vh * vh * roughness, specular = distribution * visibility;
    const double under =
        1.25 * (mix(1, retro, schlick(nl)) * mix(1, retro, schlick(nv)) * (1 / (nl + nv) - 0.5) + 0.5);
    const double dielectric =
        mix(base / M_PI * mix(1, under, subsurface), specular, mix(0.04, 1, schlick(vh)));
    return mix(dielectric, specular * mix(base, 1, schlick(vh)), metalness) * M_PI * nl;
}

// A white sun, and a sky that is the same all around.
inline kakan_light white_light(Vector sun, float strength, float sky = 0, uint32_t flags = 0) {
    auto light = kakan::desc<kakan_light>();
    light.flags = flags;
    for (size_t axis = 0; axis < 3; axis++) {
        light.sun[axis] = float(sun[axis]);
        light.sun_color[axis] = strength;
        light.sky_color[axis] = light.ground_color[axis] = sky;
    }
    return light;
}

inline kakan_light with_lamps(kakan_light light, const std::vector<kakan_lamp>& lamps) {
    light.lamps = lamps.data(), light.lamp_count = uint32_t(lamps.size()),
    light.lamp_stride = sizeof(kakan_lamp);
    return light;
}

// A scene of 64×64 looks straight down on 16×16 units from this corner, with X to the right and Z down.
inline void look_from_above(Scene& scene, float x = 0, float z = 0) {
    const Matrix view{1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, -x - 8, z + 8, -20, 1};
    const Matrix projection{0.125f, 0, 0, 0, 0, 0.125f, 0, 0, 0, 0, -0.04f, 0, 0, 0, -1, 1};
    scene.recorder.set_camera(view.data(), projection.data());
}

inline void from_above(Scene& scene, const kakan_light& light, float x = 0, float z = 0) {
    scene.target(magenta), look_from_above(scene, x, z), scene.recorder.set_light(light);
}

// Where the middle of a pixel is then.
inline double place_of(int pixel) { return (pixel + 0.5) / 4; }

// Maps the unit square at Y = 0 to a level rectangle.
inline Matrix slab(float x, float y, float z, float width, float depth) {
    return {width, 0, 0, 0, 0, 1, 0, 0, 0, 0, depth, 0, x, y, z, 1};
}

// Six numbers for each vertex: its position and its normal.
inline kakan::Mesh mesh_with_normals(Scene& scene, const std::vector<float>& vertices) {
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                          {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 12}};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices.data(), desc.vertex_count = uint32_t(vertices.size() / 6),
    desc.vertex_stride = 24;
    desc.attributes = attributes, desc.attribute_count = 2, desc.attribute_stride = sizeof *attributes;
    return {scene.context, desc};
}

inline kakan::Mesh level_square(Scene& scene) {
    std::vector<float> vertices;
    for (const int corner : {0, 1, 2, 2, 1, 3})
        vertices.insert(vertices.end(), {float(corner / 2), 0, float(corner % 2), 0, 1, 0});
    return mesh_with_normals(scene, vertices);
}

// A shader of the host's in kakan's light.
inline kakan::Shader lit_shader(Scene& scene) {
    const char* vertex = R"(
#include <kakan/lighting.glsl> // In the vertex stage.
attribute vec3 a_position, a_normal;
varying vec3 place, normal, color;
void main() {
    gl_Position = kakan_clip(a_position);
    place = kakan_lit_place(a_position);
    normal = kakan_world_normal(a_normal);
    color = kakan_value().rgb;
}
)";
    const char* fragment = R"(
#include <kakan/lighting.glsl> // In the fragment stage.
varying vec3 place, normal, color;
void main() {
    kakan_Surface surface = kakan_surface(place, normal, kakan_decode(color), 0.0, 1.0);
    gl_FragColor = vec4(kakan_shade(surface), 1.0);
}
)";
    return scene.make_shader(vertex, fragment);
}

// The unit square at Y = 0, matte and grey, as each kind of visual.
class Squares {
public:
    static constexpr Color grey{150, 150, 150, 255};
    using Draw = std::function<void(const Matrix&)>;
    std::map<std::string, Draw> kinds;

    explicit Squares(Scene& scene) : mesh_(level_square(scene)) {
        const auto plain = [&scene](kakan_visual visual, Matrix own = place(0, 0, 1, 1)) -> Draw {
            return [&scene, visual, own](const Matrix& where) {
                scene.recorder.draw(visual, (where * own).data(), grey.floats().data());
            };
        };
        const auto in_state = [&scene](std::function<void()> set, Draw draw) -> Draw {
            return [&scene, set, draw](const Matrix& where) {
                const kakan::Pushed pushed(scene.recorder);
                set(), draw(where);
            };
        };
        const auto set_material = [&scene] {
            auto material = kakan::desc<kakan_material>();
            material.roughness = 1;
            scene.recorder.set_material(material);
        };
        // What lies in X and Y, facing -Z, and what is a unit high.
        const Matrix lying{1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1};
        const Matrix flattened{1, 0, 0, 0, 0, 0.01f, 0, 0, 0, 0, 1, 0, 0, -0.01f, 0, 1};
        kinds["mesh"] = plain(mesh_);
        kinds["material"] = in_state(set_material, plain(mesh_));
        shader_ = lit_shader(scene);
        kinds["host's shader"] =
            in_state([&scene, this] { scene.recorder.set_shader(shader_); }, plain(mesh_));

        const std::vector<Matrix> places{place(0, 0, 1, 1)};
        const std::vector<std::array<float, 4>> colors{grey.floats()};
        const kakan_instances_desc instances = instances_desc(mesh_, places, colors);
        set_ = kakan::Instances(scene.context, instances);
        kinds["instances"] = plain(set_);

        Gltf file;
        const std::string square = file.square(0, ",'NORMAL':" + file.same({0.f, 0.f, -1.f}));
        model_ = file.load(scene, text(list("meshes", {mesh_of(square)}), ",'nodes':[{'mesh':0}],",
                                       list("materials", {paint("1,1,1,1", "", ",'metallicFactor':0")})));
        kinds["model"] = plain(model_, lying);

        Arm arm;
        arm.vertices.clear(), arm.indices.clear(), arm.add_quad(-4, 0, 1, 1, 0, 0.001f);
        for (kakan_model_vertex& vertex : arm.vertices)
            std::copy_n(std::array{0.f, 0.f, -1.f}.begin(), 3, vertex.normal);
        cloth_model_ = kakan::Model(scene.context, arm.desc());
        cloth_ = kakan::Figure(cloth_model_);
        cloth_.set_pose(playing(1, 1));
        kinds["cloth"] = plain(cloth_, lying);

        const uint32_t kind = 1;
        const kakan_tile_atlas atlas = {sizeof atlas, 1, 1, 1, 1, 0, 0, 0, 0, 1, nullptr};
        auto style = kakan::desc<kakan_tile_style>();
        style.atlas = &atlas, style.block_height = 1;
        auto tiles = kakan::desc<kakan_tilemap_desc>();
        tiles.width = tiles.height = 1, tiles.kinds = &kind, tiles.style = &style;
        tile_ = kakan::Tilemap(scene.context, tiles);
        white_ = scene.make_texture(Picture(1, 1, white));
        const auto set_atlas = [&scene, this] {
            scene.recorder.set_texture(scene.context.uniform("u_tile_atlas"), white_);
        };
        kinds["tile"] = in_state(set_atlas, plain(tile_, flattened));
        kinds["tile in a material"] = in_state(set_material, kinds["tile"]);

        const Color palette[] = {nothing, white};
        const uint8_t solid = 1;
        voxel_ =
            kakan::Voxels(scene.context,
                          {sizeof(kakan_voxels_desc), 2, {0, 0, 0, 1, 1, 1}, &solid, &palette[0].r, nullptr});
        kinds["voxel"] = plain(voxel_, flattened);

        const kakan_props props{{}, {}, 0, 0, &instances, 0};
        const kakan_terrain_layer layer{};
        auto look = kakan::desc<kakan_world_look>();
        look.layers = &layer, look.layer_count = 1, look.layer_stride = sizeof layer;
        for (kakan::World* world : {&terrain_, &props_}) {
            *world = kakan::World(scene.context, world_desc(1, rings({0})));
            world->set_look(look), world->observe({{}, 0.5, 0, 0.5});
            auto cell = cell_desc();
            cell.props = &props, cell.props_count = 1, cell.props_stride = sizeof props;
            serve(*world, [&](auto& request) {
                world == &props_ ? kakan::answer(request, cell)
                                 : answer_with(request, heights_of(2, [](double, double) { return 0; }));
            });
        }
        kinds["terrain"] = plain(terrain_);
        kinds["terrain in a material"] = in_state(set_material, plain(terrain_));
        kinds["prop"] = plain(props_);
    }

private:
    kakan::Mesh mesh_;
    kakan::Shader shader_;
    kakan::Texture white_;
    kakan::Instances set_;
    kakan::Model model_, cloth_model_;
    kakan::Figure cloth_;
    kakan::Tilemap tile_;
    kakan::Voxels voxel_;
    kakan::World terrain_, props_;
};

// Fails with `what` unless each pixel for which `expected` has a colour is within the tolerance of it.
inline void check_pixels(const Picture& picture, const std::string& what, int tolerance,
                         const std::function<std::optional<Color>(int, int)>& expected) {
    int checked = 0;
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++) {
            const std::optional<Color> color = expected(x, y);
            checked += color.has_value();
            if (color && !picture.at(x, y).near(*color, tolerance))
                fail(__FILE__, __LINE__,
                     text(what, ": ", x, ", ", y, " is ", picture.at(x, y), ", not ", *color));
        }
    CHECK(checked > 0);
}

#endif
