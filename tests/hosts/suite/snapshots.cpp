// Snapshots and captures.

#include <filesystem>

#include "texturing.hpp"
#include "world.hpp"

namespace {

uint8_t connected(const kakan::Tilemap& map, int x, int y) {
    const kakan_rect tile = {x, y, 1, 1};
    uint8_t mask;
    map.read(&tile, nullptr, &mask, nullptr, 1);
    return mask;
}

// Gives the file the checksum of what it now holds.
void seal(std::string& file) {
    uint32_t crc = ~0u;
    for (size_t at = 24; at < file.size(); at++) {
        crc ^= uint8_t(file[at]);
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    crc = ~crc;
    std::memcpy(&file[12], &crc, 4);
}

} // namespace

CASE(draws, a_snapshot_brings_back_every_handle_and_picture) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    const Picture first = world.first_frame();
    const uint32_t resources = scene.stats().resources;
    scene.context.save("world.snapshot");
    CHECK_THROWS(kakan::Context(kakan::desc<kakan_context_desc>(), "world.snapshot"), KAKAN_BUSY,
                 "same handles");

    scene.reopen("world.snapshot");
    CHECK_EQ(scene.stats().resources, resources);
    CHECK_SAME(scene.read(), first);
    CHECK_SAME(scene.redraw(), first);
    CHECK_SAME(world.frame(), first);
    CHECK_EQ(scene.context.uniform("u_tint").id, world.u_tint.id);
    CHECK_EQ(kakan_mesh_destroy(world.destroyed), KAKAN_ERROR_STALE_HANDLE);
    CHECK(scene.make_quad().handle().id != world.destroyed.id);
    // The link is alive, too.
    CHECK(connected(world.west, 2, 0) & KAKAN_NEIGHBOR_E);
    world.east.set_tile(0, 0, 0);
    CHECK(!(connected(world.west, 2, 0) & KAKAN_NEIGHBOR_E));
}

CASE(draws, a_snapshot_keeps_pending_work) {
    std::vector<Picture> pictures[2];
    for (const bool is_restored : {false, true}) {
        Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
        World world(scene);
        world.first_frame();
        // Two frames in the queue, with edits, a create and a destroy between them.
        world.edited.write(nullptr, Picture(2, 2, white).pixels.data(), 16);
        world.west.set_tile(0, 0, 2);
        world.record();
        scene.context.submit({scene.recorder});
        world.edited = scene.make_texture(Picture(1, 1, red));
        world.tinted.replace(
            shader_desc("attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
                        "void main() { gl_FragColor = vec4(1.0); }"));
        world.record();
        scene.context.submit({scene.recorder});
        // An edit that waits for the next frame, and a recorder in the middle of that.
        world.east.set_tile(1, 1, 0);
        world.record();
        const kakan_target target = scene.target(std::nullopt);
        auto desc = kakan::desc<kakan_job_desc>();
        const Matrix dot = place(0, 44, 4, 4);
        desc.visual = scene.quad, desc.transform = dot.data();
        kakan_job job;
        scene.recorder.new_job(desc, &job);
        scene.recorder.set_matrix(place(8, 0, 1, 1).data());
        scene.recorder.push();
        scene.recorder.set_matrix(place(16, 0, 1, 1).data());

        if (is_restored) {
            scene.context.save("pending.snapshot");
            scene.reopen("pending.snapshot");
            CHECK_EQ(world.edited.state(), KAKAN_RESOURCE_PENDING);
        }
        scene.recorder.share(job);
        scene.recorder.pop();
        scene.recorder.select_target(target);
        scene.recorder.share(job);
        for (int frame = 0; frame < 2; frame++) {
            CHECK(scene.context.render());
            pictures[is_restored].push_back(scene.read());
        }
        pictures[is_restored].push_back(scene.frame());
    }
    for (int frame = 0; frame < 3; frame++) CHECK_SAME(pictures[1][frame], pictures[0][frame]);
    const auto& seen = pictures[1];
    CHECK(seen[0].at(4, 4) == white && seen[1].at(4, 4) == red && seen[1].at(34, 4) == white);
    CHECK(seen[2].at(1, 45) == white && seen[2].at(9, 45) == white && seen[2].at(17, 45) == white);
    CHECK(seen[2].at(47, 37) == black && !(seen[1].at(47, 37) == black));
}

CASE(draws, a_capture_holds_one_frame_and_only_what_that_needs) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    const kakan::Texture unused = scene.make_texture(Picture(256, 256, red));
    world.first_frame();
    // It draws over the frame before, and changes a texture after sampling it.
    scene.target(std::nullopt);
    scene.recorder.set_blend(KAKAN_BLEND_ADD);
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
    scene.show(world.painted, {128, 128, 128, 255}, KAKAN_SAMPLER_PREVIOUS_FRAME);
    scene.target(blue, world.painted);
    scene.rect(0, 0, 1, 1, white);
    scene.context.capture("frame.capture");
    CHECK(!std::filesystem::exists("frame.capture"));
    const Picture drawn = scene.frame();
    CHECK_EQ(scene.count_events(KAKAN_EVENT_CAPTURED), 1);
    world.frame();
    CHECK(read_file("frame.capture").size() < 3 * 64 * 48 * 4);
    CHECK_EQ(std::distance(std::filesystem::directory_iterator("."), {}), 1);

    scene.reopen("frame.capture");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), drawn);
    CHECK(!scene.context.render());
    CHECK_THROWS(unused.state(), KAKAN_ERROR_STALE_HANDLE, "");
}

CASE(null, the_report_says_why_each_batch_broke) {
    Scene scene(64, 48);
    World world(scene);
    CHECK_EQ(scene.context.explain(), "");
    world.record();
    scene.rect(0, 0, 1, 1, red);
    scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
    scene.rect(0, 0, 1, 1, red);
    Matrix skewed = place(0, 0, 1, 1);
    skewed[3] = 0.1f;
    scene.recorder.set_matrix(skewed.data());
    scene.rect(0, 0, 1, 1, red);
    scene.recorder.set_shader(world.tinted);
    scene.recorder.set_uniform(world.u_tint, KAKAN_UNIFORM_FLOAT, skewed.data());
    scene.rect(0, 0, 1, 1, red);
    scene.frame();
    scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE);
    const std::string report = scene.context.explain();
    for (
        const char* part :
        {"frame: 1 target, 10 jobs, 9 batches, 10 draws\ntarget \"screen\": surface ",
         ", 64x48, clears colour, clears depth\n", "because u_texture changed\n",
         "  state: shader = shader \"tinted\"; u_tint = vec4(1, 0, 1, 1)\n"
         "    batch 3: mesh \"quad\", 2 jobs, 2 instances in 1 draw\n"
         "      new batch because shader, u_tint, u_texture changed\n",
         "batch 5: tile map \"east\", 1 job, 6 instances in 2 draws\n      new batch because visual changed\n",
         "because blend changed\n", "not affine",
         "1 job, dropped: mesh \"quad\": shader \"tinted\": it declares"})
        CHECK_HAS(report, part);
    char cut[8] = "xxxxxxx";
    size_t needed = 0;
    kakan::check(kakan_frame_explain(scene.context, cut, 6, &needed));
    CHECK(std::string(cut) == "frame" && cut[6] == 'x' && needed == report.size() + 1);
}

CASE(null, a_bad_file_or_context_gives_a_named_error) {
    Scene plain(8, 8);
    CHECK_THROWS(plain.context.save("a"), KAKAN_ERROR_NOT_RETAINED, "KAKAN_CONTEXT_RETAIN");
    CHECK_THROWS(plain.context.capture("a"), KAKAN_ERROR_NOT_RETAINED, "KAKAN_CONTEXT_RETAIN");
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    CHECK_THROWS(scene.context.capture("nowhere/a"), KAKAN_ERROR_FILE, "nowhere");
    CHECK_THROWS(scene.context.save("."), KAKAN_ERROR_FILE, "not a file");
    std::filesystem::create_directory("gone");
    scene.context.capture("gone/a");
    std::filesystem::remove("gone");
    scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_CAPTURED, KAKAN_ERROR_FILE), "gone");

    scene.context.save("a");
    const std::string good = read_file("a");
    const auto load = [](const std::string& content) {
        write_file("b", content);
        kakan::Context(kakan::desc<kakan_context_desc>(), "b");
    };
    std::string newer = good, flipped = good;
    newer[8]++, flipped[100] ^= 4;
    CHECK_THROWS(load(newer), KAKAN_ERROR_SNAPSHOT_VERSION, "format 2, from a newer kakan");
    CHECK_THROWS(load(flipped), KAKAN_ERROR_SNAPSHOT_BROKEN, "checksum");
    CHECK_THROWS(load(good.substr(0, good.size() - 1)), KAKAN_ERROR_SNAPSHOT_BROKEN, "cut short");
    CHECK_THROWS(load("hello"), KAKAN_ERROR_SNAPSHOT_BROKEN, "\"b\": it is not a snapshot");
}

// With the checksum made right again, only the checks of the content stand in the way.
CASE(null, no_changed_byte_in_a_snapshot_does_harm) {
    {
        Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
        World world(scene);
        scene.context.surface().resize(2, 2);
        world.painted = scene.make_target(2, 2);
        // Compiling shaders would take nearly all the time.
        world.tinted = {};
        auto blocks = texture_desc(4, 4, KAKAN_FORMAT_BC4);
        blocks.kind = KAKAN_TEXTURE_KIND_CUBE, blocks.mips = 2;
        kakan::Texture cube(scene.context, blocks);
        kakan::Instances set(scene.context, instances_desc(scene.other, {place(0, 0, 1, 1)}, {red.floats()}));
        const kakan::Readback arrived(world.painted);
        scene.context.flush();
        const kakan::Readback asked(cube, {1, 2});
        cube.write(nullptr, flat_block(7).data(), 8, 0, {1, 5});
        set.write(0, instances_desc({}, {place(1, 0, 1, 1)}, {red.floats()}));
        scene.other.write_vertices(1, 1, red.floats().data(), 16);
        world.edited.write(nullptr, Picture(2, 2, white).pixels.data(), 16);
        world.paint();
        const auto transient = scene.recorder.transient(
            transient_desc(scene.quad, {0, 0, 1, 0, 0, 1, 1, 1}, std::vector<uint16_t>{0, 1, 2}));
        scene.recorder.new_job(job_desc(transient, 0, 3, 1)), scene.recorder.new_job(job_desc(set, 0, 1));
        scene.recorder.set_scissor(kakan_rect{});
        world.record();
        scene.context.submit({scene.recorder});
        world.west.set_tile(0, 0, 0);
        world.paint();
        scene.recorder.push();
        scene.context.save("good");
    }
    const std::string good = read_file("good");
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = KAKAN_BACKEND_NULL, desc.flags = KAKAN_CONTEXT_QUIET;
    std::mt19937 random(1);
    int loaded = 0, refused = 0;
    for (size_t at = 24; at < good.size(); at++) {
        // Letters are nearly all names of fields, and long runs are pixels and tiles.
        if ((std::islower(uint8_t(good[at])) || good[at] == good[at - 1]) && random() % 40 != 0) continue;
        std::string bad = good;
        bad[at] = char(random() % 2 ? bad[at] + 1 : random());
        seal(bad);
        write_file("bad", bad);
        kakan_context context;
        const kakan_status status = kakan_context_load(&desc, "bad", &context);
        if (status != KAKAN_OK) {
            if (status != KAKAN_ERROR_SNAPSHOT_BROKEN) fail(__FILE__, __LINE__, kakan_error_message());
            refused++;
            continue;
        }
        CHECK(kakan_frame_render(context, 0) != KAKAN_ERROR_PANIC);
        kakan::check(kakan_context_destroy(context));
        loaded++;
    }
    CHECK(loaded > 100 && refused > 100);
}
