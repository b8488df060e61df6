// Each kind of texture and geometry, through a snapshot, a capture, a swap and a change of device.

#include "swap.hpp"
#include "texturing.hpp"
#include "world.hpp"

namespace {

struct Stock {
    Scene& scene;
    kakan::Texture blocks, cube, loaded, feedback;
    kakan::Shader down;
    kakan::Mesh moved, instanced;
    kakan::Instances set;
    kakan::Readback arrived;

    // The scene is 8 by 1.
    explicit Stock(Scene& in) : scene(in) {
        blocks = kakan::Texture(scene.context, texture_desc(4, 4, KAKAN_FORMAT_BC4));
        blocks.write(nullptr, flat_block(255).data(), 8);
        auto desc = texture_desc(2, 2, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET);
        desc.kind = KAKAN_TEXTURE_KIND_CUBE;
        cube = kakan::Texture(scene.context, desc);
        down = sampling(scene, "samplerCube", "textureCube(u_texture, vec3(0.0, -1.0, 0.0))");
        image_of(Picture(2, 2, blue)).write("blue.png");
        loaded = kakan::Texture(scene.context, file_desc("blue.png", KAKAN_TEXTURE_IN_BACKGROUND));
        feedback = scene.make_target(1, 1);
        moved = scene.make_quad(), instanced = scene.make_quad();
        const float corners[] = {3, 0, 3, 1, 4, 0, 4, 1};
        moved.write_vertices(0, 4, corners, sizeof corners);
        set = kakan::Instances(scene.context, instances_desc(instanced, {place(0, 0, 1, 1)}, {red.floats()}));
        set.write(0, instances_desc({}, {place(4, 0, 1, 1)}, {yellow.floats()}));
        start(scene, target_desc({{cube, 0, 3}}));
        scene.rect(0, 0, 8, 1, green);
        scene.target(magenta, feedback), scene.rect(0, 0, 0, 0, white);
        scene.frame();
        arrived = kakan::Readback(cube, {0, 3});
        eventually(
            [&] { return scene.context.flush(), arrived.get() && loaded.state() == KAKAN_RESOURCE_READY; });
    }

    void record() {
        // It clears another face than the one that is sampled.
        start(scene, target_desc({{cube, 0, 0}}));
        scene.rect(0, 0, 8, 1, red);
        scene.target(magenta, feedback), scene.rect(0, 0, 0, 0, white);
        scene.target();
        sample(scene, {}, blocks, {0, 0, 1, 1});
        sample(scene, down, cube, {1, 0, 1, 1});
        sample(scene, {}, loaded, {2, 0, 1, 1});
        scene.recorder.draw(moved), scene.recorder.draw(set);
        sample(scene, {}, feedback, {5, 0, 1, 1},
               sampler(KAKAN_FILTER_NEAREST, KAKAN_WRAP_CLAMP, KAKAN_SAMPLER_PREVIOUS_FRAME));
        const kakan_visual transient = scene.recorder.transient(transient_desc(
            scene.quad, {0, 0, 0, 0, 6, 0, 6, 2, 7.5f, 0}, std::vector<uint16_t>{0, 0, 0, 0, 1, 2}));
        scene.recorder.set_color_mask(KAKAN_KEEP_GREEN | KAKAN_KEEP_BLUE);
        scene.recorder.new_job(job_desc(transient, 3, 3, 2));
    }

    static Picture expected() {
        Picture picture(8, 1);
        picture.pixels = {red, green, blue, white, yellow, magenta, red, black};
        return picture;
    }

    // `upheaval` comes with a frame held, one half recorded, and a load and a read-back under way.
    void survive(const std::function<void()>& upheaval) {
        CHECK_SAME((record(), scene.frame()), expected());
        const kakan::Readback late(scene.context.surface());
        scene.context.flush();
        std::vector<kakan::Texture> more;
        for (int i = 0; i < 200; i++)
            more.emplace_back(scene.context, file_desc("blue.png", KAKAN_TEXTURE_IN_BACKGROUND));
        record();
        upheaval();
        CHECK_SAME(scene.redraw(), expected());
        CHECK_SAME(scene.frame(), expected());
        eventually(
            [&] { return scene.context.flush(), late.get() && more.back().state() == KAKAN_RESOURCE_READY; });
        for (const kakan::Texture& texture : more) CHECK_EQ(texture.info().width, 2);
        CHECK(late.get()->pixels == bytes_of(expected().pixels));
        CHECK(arrived.get()->pixels == bytes_of(Picture(2, 2, green).pixels));
        CHECK_EQ(down.variables().size(), 2);
    }
};

} // namespace

CASE(draws, all_that_a_game_draws_is_in_a_snapshot_and_a_capture) {
    Scene scene(8, 1, KAKAN_CONTEXT_RETAIN);
    Stock stock(scene);
    stock.survive([&] { scene.context.save("all.kakan"), scene.reopen("all.kakan"); });
    scene.context.capture("one.kakan");
    stock.record(), scene.frame();
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), Stock::expected());
}

CASE(swaps, all_that_a_game_draws_survives_a_swap) {
    Scene scene(8, 1);
    Stock(scene).survive([&] { swap_builds(scene); });
}

CASE(vulkan, all_that_a_game_draws_survives_a_change_of_backend) {
    Scene scene(8, 1, KAKAN_CONTEXT_RETAIN);
    Stock stock(scene);
    for (const uint32_t next : {KAKAN_BACKEND_GLES2, KAKAN_BACKEND_GL, KAKAN_BACKEND_VULKAN}) {
        // The old tier could not have this one, but it is destroyed.
        scene.make_target(4, 4, KAKAN_FORMAT_RGBA8, scene.context.info().max_samples);
        stock.survive([&] {
            scene.context.change_device({sizeof(kakan_device_desc), next, nullptr, nullptr, nullptr});
        });
    }
}
