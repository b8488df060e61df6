// How the parts of a glTF file are drawn.

#include "lighting.hpp"

namespace {

const std::string blended = ",'alphaMode':'BLEND'";

Picture show(Scene& scene, kakan_visual visual, const Matrix& placement = place(0, 0, 1, 1)) {
    return scene.target(), scene.recorder.draw(visual, placement.data()), scene.frame();
}

// A white sun straight ahead, and a sky that is the same all around.
void light(Scene& scene, float sun, float sky = 0) {
    scene.recorder.set_light(white_light({0, 0, -1}, sun, sky));
}

Color encoded(double r, double g, double b) {
    const auto byte = [](double value) {
        return uint8_t(255 * (value < 0.0031308 ? 12.92 * value : 1.055 * std::pow(value, 1 / 2.4) - 0.055) +
                       0.5);
    };
    return {byte(r), byte(g), byte(b), 255};
}

} // namespace

CASE(draws, each_primitive_has_its_own_material_unless_the_state_has_a_shader_or_a_texture) {
    Scene scene(8, 2);
    Gltf file;
    const std::string tinted = file.square(1, ",'COLOR_0':" + file.same({1.f, 0.5f, 1.f}));
    const kakan::Model model = file.load(
        scene, text(list("meshes", {mesh_of(file.square(0)), mesh_of(tinted)}), ",",
                    list("nodes", {node_of(0, 0, 0, 4, 2), node_of(1, 4, 0, 4, 2)}), ",",
                    list("materials",
                         {paint("0.5,0,1,0.1"), paint("1,1,0,1", "", ",'baseColorTexture':{'index':0}")}),
                    ",", textures_of({Picture(2, 1, white).fill(1, 0, 1, 1, {128, 0, 255, 255})})));
    const Picture own = Picture(8, 2, {188, 0, 255, 255})
                            .fill(4, 0, 2, 2, {255, 188, 0, 255})
                            .fill(6, 0, 2, 2, {128, 0, 0, 255});
    CHECK_SAME(show(scene, model), own, 1);
    const auto under = [&](const std::function<void()>& set) {
        return scene.target(), set(), scene.recorder.draw(model), scene.frame();
    };
    CHECK_SAME(under([&] { scene.recorder.set_texture(scene.u_texture, model.info().texture); }), own, 1);
    const kakan::Texture other = scene.make_texture(Picture(1, 1, magenta));
    CHECK_SAME(under([&] { scene.recorder.set_texture(scene.u_texture, other); }),
               Picture(own).fill(4, 0, 4, 2, red), 1);
    const kakan::Shader flat =
        scene.make_shader("attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
                          "void main() { gl_FragColor = vec4(1.0); }");
    CHECK_SAME(under([&] { scene.recorder.set_shader(flat); }), Picture(8, 2, white));
}

CASE(draws, a_models_colours_are_filtered_as_light_and_the_host_still_gets_them_as_they_are_stored) {
    Scene scene(1, 1);
    Gltf file;
    const Picture texels = Picture(2, 1, black).fill(1, 0, 1, 1, {255, 128, 0, 255});
    write_picture("two.tga", texels);
    const kakan::Model model = file.load(
        scene,
        text(
            list("meshes", {mesh_of(file.square(0))}), ",'nodes':[{'mesh':0}],",
            list("materials", {paint("1,1,1,1", "", ",'baseColorTexture':{'index':0}")}),
            ",'samplers':[{'minFilter':9729}],'textures':[{'source':0,'sampler':0}],'images':[{'uri':'two.tga'}]"));
    const Color as_stored{128, 64, 0, 255}, as_light{188, 92, 0, 255};
    CHECK_NEAR(show(scene, model).at(0, 0), scene.has(KAKAN_FEATURE_MODERN_GLSL) ? as_light : as_stored);
    const kakan_texture texture = model.info().texture;
    kakan_sampler_desc linear = sampler(KAKAN_FILTER_LINEAR);
    linear.mip_filter = KAKAN_MIP_FILTER_OFF;
    scene.target(), scene.recorder.set_texture(scene.u_texture, texture, &linear),
        scene.rect(0, 0, 1, 1, white);
    CHECK_NEAR(scene.frame().at(0, 0), as_stored);
    Picture read(2, 1);
    kakan::check(kakan_texture_read(texture, 0, 0, read.pixels.data(), 8, 0));
    CHECK_SAME(read, texels);
}

CASE(draws, a_one_sided_part_shows_its_front_under_any_mirror_and_a_two_sided_one_both) {
    Scene scene(8, 2);
    Gltf file;
    const std::string turned = ",'rotation':[0,1,0,0]";
    const kakan::Model model = file.load(
        scene, text(list("meshes", {mesh_of(file.square(0)), mesh_of(file.square(1))}), ",",
                    list("nodes", {node_of(0, 0, 0, 2, 2), node_of(0, 4, 0, -2, 2),
                                   node_of(0, 6, 0, 2, 2, 0, turned), node_of(1, 8, 0, 2, 2, 0, turned)}),
                    ",", list("materials", {paint("1,0,0,1"), paint("0,1,0,1", ",'doubleSided':true")})));
    CHECK_SAME(show(scene, model), Picture(8, 2, black).fill(0, 0, 4, 2, red).fill(6, 0, 2, 2, green));
    CHECK_SAME(show(scene, model, place(8, 0, -1, 1)),
               Picture(8, 2, black).fill(4, 0, 4, 2, red).fill(0, 0, 2, 2, green));
}

CASE(draws, blended_parts_come_after_all_opaque_ones_from_back_to_front_and_masked_ones_have_holes) {
    Scene scene(4, 1);
    Gltf file;
    const kakan::Model panes = file.load(
        scene,
        text(list("meshes", {mesh_of(file.square(0)), mesh_of(file.square(1)), mesh_of(file.square(2))}), ",",
             list("nodes",
                  {node_of(0, 0, 0, 2, 1, -0.5f), node_of(1, 1, 0, 1, 1, -0.25f), node_of(2, 2, 0, 2, 1)}),
             ",",
             list("materials", {paint("1,0,0,0.5", blended), paint("0,1,0,0.5", blended),
                                paint("1,1,1,1", ",'alphaMode':'MASK','alphaCutoff':0.3",
                                      ",'baseColorTexture':{'index':0}")}),
             ",", textures_of({Picture(2, 1, {255, 255, 0, 70}).fill(1, 0, 1, 1, {255, 255, 0, 85})})));
    // The wall behind them is recorded last.
    scene.target(), scene.recorder.draw(panes), scene.rect(0, 0, 4, 1, blue, 0.5f);
    CHECK_SAME(scene.frame(),
               Picture(4, 1, blue)
                   .fill(0, 0, 1, 1, {128, 0, 127, 255})
                   .fill(1, 0, 1, 1, {128, 64, 64, 255})
                   .fill(3, 0, 1, 1, yellow),
               2);
    // The panes of two copies are sorted among each other: red, red, green, green from the front.
    scene.target(), scene.recorder.draw(panes), scene.recorder.draw(panes, place(0, 0, 1, 1, 0.1f).data());
    CHECK_NEAR(scene.frame().at(1, 0), (Color{191, 48, 0, 255}));
}

CASE(draws, each_of_the_five_maps_has_its_part_in_the_light) {
    Scene scene(2, 2);
    const auto shade = [&](Color surface, Color bump, float sun, float sky, Color glow = black) {
        Gltf file;
        const std::string square = file.square(0, ",'NORMAL':" + file.same({0.f, 0.f, -1.f}));
        std::vector<Picture> maps;
        for (const Color color : {Color{255, 188, 0, 255}, surface, bump, Color{128, 0, 0, 255}, glow})
            maps.emplace_back(1, 1, color);
        const kakan::Model model = file.load(
            scene, text(list("meshes", {mesh_of(square)}), ",", list("nodes", {node_of(0, 0, 0, 2, 2)}), ",",
                        list("materials", {with_every_map()}), ",", textures_of(maps)));
        return scene.target(), light(scene, sun, sky), scene.recorder.draw(model), scene.frame().at(0, 0);
    };
    const Color rough = green, rough_metal{0, 255, 255, 255}, level{128, 128, 255, 255},
                leaning{238, 128, 191, 255};
    // Head on and fully rough, the specular lobe sends a quarter of its reflectance.
    CHECK_NEAR(shade(rough, level, 1, 0), encoded(0.97, 0.49, 0.01));
    CHECK_NEAR(shade(rough_metal, level, 1, 0), encoded(0.25, 0.125, 0));
    // At 60 degrees the cosine is a half, and the lobe's visibility twice as much.
    CHECK_NEAR(shade(rough, leaning, 1, 0), encoded(0.49, 0.25, 0.01));
    CHECK_NEAR(shade(rough, level, 0, 1), encoded(0.5, 0.26, 0.02));
    CHECK_NEAR(shade(rough, level, 0, 0, {0, 100, 200, 255}), (Color{0, 100, 200, 255}));
}

CASE(draws, a_vertex_follows_eight_joints_and_lines_and_points_are_drawn) {
    Scene scene(8, 4);
    for (const uint32_t flags : {0u, uint32_t(KAKAN_MODEL_CPU_SKINNING)}) {
        Gltf file;
        const std::string weights = file.same({0.125f, 0.125f, 0.125f, 0.125f});
        const std::string first = file.same<uint8_t>({0, 0, 0, 0}), second = file.same<uint8_t>({1, 1, 1, 1});
        const std::string square = file.square(0, text(",'JOINTS_0':", first, ",'JOINTS_1':", second,
                                                       ",'WEIGHTS_0':", weights, ",'WEIGHTS_1':", weights));
        const std::string line = file.accessor(3, {-1.f, 2.5f, 0.f, 9.f, 2.5f, 0.f}),
                          point = file.accessor(3, {6.5f, 0.5f, 0.f});
        const kakan::Model model = file.load(
            scene,
            text(list("meshes",
                      {mesh_of(square),
                       mesh_of("{'mode':1,'attributes':{'POSITION':" + line +
                               "}},{'mode':0,'material':0,'attributes':{'POSITION':" + point + "}}")}),
                 ",", list("nodes", {"{}", "{'translation':[8,0,0]}", "{'mesh':0,'skin':0}", "{'mesh':1}"}),
                 ",'skins':[{'joints':[0,1]}],", list("materials", {paint("1,0,0,1")})),
            flags);
        CHECK_SAME(show(scene, model),
                   Picture(8, 4, black).fill(4, 0, 1, 1, red).fill(6, 0, 1, 1, red).fill(0, 2, 8, 1, white));
    }
}

CASE(draws, a_part_is_seen_and_lit_wherever_the_host_puts_its_projection_and_whatever_it_calls_u_light) {
    Scene scene(4, 4);
    Gltf file;
    const std::string square = file.square(0, ",'NORMAL':" + file.same({0.f, 0.f, -1.f}));
    const kakan::Model model =
        file.load(scene, text(list("meshes", {mesh_of(square)}), ",",
                              list("nodes", {node_of(0, 4, -4, 8, 8, -2, ",'rotation':[0,1,0,0]")}), ",",
                              list("materials", {paint("1,0,0,1", "", ",'metallicFactor':0")})));
    const Matrix identity = place(0, 0, 1, 1), parallel{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -0.1f, 0, 0, 0, 0, 1};
    for (const Matrix& projection : {perspective(1, 1, 9), parallel})
        for (int slot = 0; slot < 4; slot++) {
            scene.target();
            scene.recorder.set_camera((slot == 1 ? projection : identity).data(),
                                      (slot % 3 == 0 ? projection : identity).data());
            scene.recorder.set_matrix((slot == 2 ? projection : identity).data());
            if (slot == 3)
                scene.recorder.set_uniform(scene.context.uniform("u_light"), KAKAN_UNIFORM_VEC4,
                                           white.floats().data());
            scene.recorder.draw(model);
            CHECK(scene.frame().at(2, 2).r > 80);
        }
}

CASE(draws, a_mirrored_skin_is_lit_alike_on_the_gpu_and_the_cpu) {
    Scene scene(2, 2);
    for (const uint32_t flags : {0u, uint32_t(KAKAN_MODEL_CPU_SKINNING)}) {
        Gltf file;
        const std::string normals = file.same({0.f, 0.f, -1.f}), joints = file.same<uint8_t>({0, 0, 0, 0});
        const std::string square = file.square(0, text(",'NORMAL':", normals, ",'JOINTS_0':", joints,
                                                       ",'WEIGHTS_0':", file.same({1.f, 0.f, 0.f, 0.f})));
        const kakan::Model model =
            file.load(scene,
                      text(list("meshes", {mesh_of(square)}), ",'skins':[{'joints':[0]}],",
                           list("nodes", {"{'translation':[2,0,0],'scale':[-2,2,1]}", "{'mesh':0,'skin':0}"}),
                           ",", list("materials", {paint("1,0,0,1", ",'doubleSided':true")})),
                      flags);
        scene.target(), light(scene, 1), scene.recorder.draw(model);
        CHECK_NEAR(scene.frame().at(1, 1), encoded(0.25, 0, 0));
    }
}

CASE(draws, without_depth_the_parts_of_models_keep_the_order_of_their_jobs) {
    Scene scene(3, 1);
    Gltf file;
    const kakan::Model model = file.load(
        scene,
        text(list("meshes", {mesh_of(file.square(0)), mesh_of(file.square(1)), mesh_of(file.square(2))}), ",",
             list("nodes", {node_of(0, 0, 0, 1, 1), node_of(1, 1, 0, 1, 1), node_of(2, 1, 0, 1, 1)}), ",",
             list("materials", {paint("1,0,0,1"), paint("0,1,0,1"), paint("1,1,1,0.5", blended)})));
    const kakan::Texture canvas = scene.make_target(3, 1);
    for (const bool has_depth : {false, true}) {
        scene.target(black, has_depth ? kakan_texture{} : canvas);
        if (has_depth) scene.recorder.set_depth(KAKAN_DEPTH_TEST_LESS_EQUAL, KAKAN_DEPTH_WRITE_OFF);
        scene.recorder.draw(model), scene.recorder.draw(model, place(1, 0, 1, 1).data());
        scene.rect(2, 0, 1, 1, blue);
        const Picture surface = scene.frame();
        CHECK_SAME(has_depth ? surface : scene.read(canvas, 3, 1), Picture(3, 1, red).fill(2, 0, 1, 1, blue));
    }
}
