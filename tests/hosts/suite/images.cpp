// Image files: in memory, in the background, and when they are saved.

#include "texturing.hpp"
#include "world.hpp"

namespace {

Picture shown(Scene& scene, kakan_texture texture) {
    return scene.target(), scene.show(texture), scene.frame();
}

} // namespace

CASE(draws, a_file_loads_from_a_path_or_memory_now_or_in_the_background) {
    Scene scene(8, 8);
    const Picture picture = Picture(8, 8, red).fill(0, 0, 4, 4, yellow);
    image_of(picture).write("кирпич 1.png");
    image_of(picture).converted(KAKAN_FORMAT_BC5).write("normal.DDS");
    for (const char* path : {"кирпич 1.png", "normal.DDS"})
        for (const uint32_t flags : {0, KAKAN_TEXTURE_IN_BACKGROUND | KAKAN_TEXTURE_GENERATE_MIPS})
            for (const bool in_memory : {false, true}) {
                std::string bytes = read_file(path);
                auto desc = file_desc(in_memory ? nullptr : path, flags);
                if (in_memory) desc.data = bytes.data(), desc.data_size = bytes.size();
                scene.context.flush();
                const int ready = scene.count_events(KAKAN_EVENT_READY);
                const kakan::Texture texture(scene.context, desc);
                bytes.assign(bytes.size(), '?');
                // Until it is there, its jobs are left out.
                eventually([&] { return shown(scene, texture).count(black) == 0; });
                CHECK_SAME(scene.read(), picture);
                CHECK_EQ(scene.count_events(KAKAN_EVENT_READY), ready + 1);
                const bool is_png = path[0] != 'n';
                CHECK_EQ(texture.info().format, is_png ? KAKAN_FORMAT_RGBA8 : KAKAN_FORMAT_BC5);
                CHECK_EQ(texture.info().mips, is_png && flags ? 4 : 1);
            }
}

CASE(null, a_bad_file_fails_by_name_now_or_in_the_background) {
    Scene scene(1, 1);
    image_of(Picture(16, 16, red)).converted(KAKAN_FORMAT_BC4).write("whole.dds");
    image_of(Picture(16, 16, red)).write("whole.png");
    for (const std::string& whole : {read_file("whole.dds"), read_file("whole.png")})
        // The end of a PNG file says only that it is the end.
        for (size_t size = 0; size < whole.size() - (whole[0] == 'D' ? 0 : 20); size++) {
            auto desc = file_desc(nullptr);
            desc.data = whole.data(), desc.data_size = size, desc.debug_label = "cut";
            CHECK_THROWS(kakan::Texture(scene.context, desc), KAKAN_ERROR_IMAGE_BROKEN, "texture \"cut\"");
        }
    std::string huge = read_file("whole.dds");
    huge[15] = huge[19] = 0x7F;
    write_file("huge.dds", huge), write_file("photo.png", "GIF89a");
    const std::tuple<const char*, kakan_status, const char*> files[] = {
        {"huge.dds", KAKAN_ERROR_LIMIT, "over the limit"},
        {"photo.png", KAKAN_ERROR_UNSUPPORTED, "GIF"},
        {"none.png", KAKAN_ERROR_FILE, "none.png"}};
    for (const auto& file : files) {
        const auto [path, status, words] = file;
        CHECK_THROWS(kakan::Texture(scene.context, file_desc(std::get<0>(file))), status, words);
        const kakan::Texture texture(scene.context, file_desc(path, KAKAN_TEXTURE_IN_BACKGROUND));
        CHECK_THROWS(texture.info(), KAKAN_BUSY, "not ready");
        eventually([&] { return scene.context.flush(), texture.state() == KAKAN_RESOURCE_FAILED; });
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, status), words);
        CHECK_THROWS(texture.info(), KAKAN_ERROR_RESOURCE_FAILED, words);
    }
    CHECK_THROWS(image_of(Picture(4, 4)).converted(KAKAN_FORMAT_BC7), KAKAN_ERROR_UNSUPPORTED, "BC7");
    CHECK_THROWS(image_of(Picture(4, 4)).write("a.jpg"), KAKAN_ERROR_INVALID_VALUE, "neither .png nor .dds");
}

CASE(null, grey_dds_files_load_with_the_masks_that_pillow_gives_them) {
    for (const bool has_alpha : {false, true}) {
        std::array<uint32_t, 33> words = {0x20534444, 124, 0x1007, 1, 1};
        const uint32_t grey = has_alpha ? 0xFF : 0xFF000000;
        const uint32_t format[] = {32,   0x20000u + has_alpha,      0, has_alpha ? 16u : 8u, grey, grey,
                                   grey, has_alpha ? 0xFF000000 : 0};
        std::copy_n(format, 8, &words[19]);
        words[32] = 0x8040;
        auto desc = file_desc(nullptr);
        desc.data = words.data(), desc.data_size = 129u + has_alpha;
        const Bytes pixel = kakan::Image::read(desc).converted(KAKAN_FORMAT_RGBA8).pixels;
        CHECK(pixel.at(0) == 0x40 && pixel.at(3) == (has_alpha ? 0x80 : 0xFF));
    }
}

CASE(null, a_full_queue_of_loaded_files_does_not_hold_the_host_up) {
    image_of(Picture(600, 600, red)).write("big.png");
    Scene scene(1, 1, 0,
                [](kakan_context_desc& desc, kakan_surface_desc&) { desc.max_queued_mebibytes = 1; });
    scene.target(), scene.rect(0, 0, 1, 1, red);
    scene.context.submit({scene.recorder});
    const auto threads = count_threads();
    const kakan::Texture big(scene.context, file_desc("big.png", KAKAN_TEXTURE_IN_BACKGROUND));
    // Once the thread has gone, the picture is in the queue, behind the frame.
    eventually([&] { return count_threads() == threads; });
    const kakan::Mesh mesh = scene.make_quad();
    CHECK(scene.context.render());
    scene.context.flush();
    CHECK(big.state() == KAKAN_RESOURCE_READY && mesh.state() == KAKAN_RESOURCE_READY);
}

CASE(null, textures_and_their_context_can_go_while_they_are_being_loaded) {
    image_of(Picture(256, 256, red)).write("big.png");
    const long before = count_threads();
    for (int round = 0; round < 20; round++) {
        Scene scene(1, 1, 0,
                    [](kakan_context_desc& desc, kakan_surface_desc&) { desc.max_queued_mebibytes = 1; });
        std::vector<kakan::Texture> textures;
        for (int i = 0; i < 40; i++) {
            textures.emplace_back(scene.context, file_desc("big.png", KAKAN_TEXTURE_IN_BACKGROUND));
            if (i % 3 == 0) textures.pop_back();
        }
        if (round % 4 == 0)
            eventually(
                [&] { return scene.context.flush(), textures.back().state() == KAKAN_RESOURCE_READY; });
    }
    eventually([&] { return count_threads() == before; });
}

CASE(draws, a_saved_image_file_is_taken_up_and_a_broken_one_leaves_the_old) {
    Scene scene(200, 64, KAKAN_CONTEXT_WATCH_FILES);
    const kakan::Texture texture(scene.context, file_desc("wall.png", KAKAN_TEXTURE_IN_BACKGROUND));
    eventually([&] { return scene.context.flush(), texture.state() == KAKAN_RESOURCE_FAILED; });
    scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_FILE);
    image_of(Picture(2, 2, blue)).write("wall.png");
    eventually([&] { return scene.context.repeat(), texture.state() == KAKAN_RESOURCE_READY; });
    CHECK_EQ(shown(scene, texture).count(blue), 200 * 64);

    write_file("wall.png", "half a file");
    eventually([&] { return shown(scene, texture).count(white) > 100; });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_IMAGE_BROKEN), "wall.png");
    CHECK_EQ(scene.read().at(0, 0), blue);

    image_of(Picture(5, 3, green)).write("wall.png");
    eventually([&] { return shown(scene, texture).count(green) == 200 * 64; });
    CHECK_EQ(texture.info().width, 5);
}
