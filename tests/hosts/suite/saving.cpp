// A file that kakan writes replaces the old one only when it is whole. Only Linux can limit a file's size.

#ifdef __linux__

#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "full_disk.hpp"
#include "limits.hpp"
#include "world.hpp"

namespace {

namespace fs = std::filesystem;

kakan::Image noise(uint32_t side) {
    kakan::Image image;
    image.info = kakan::desc<kakan_image>();
    image.info.width = image.info.height = side;
    image.pixels.resize(size_t(side) * side * 4);
    std::minstd_rand random(1);
    for (uint8_t& byte : image.pixels) byte = uint8_t(random() >> 8);
    return image;
}

void turn_once(Scene& scene) {
    scene.target(red);
    scene.context.submit({scene.recorder});
    scene.context.turn();
}

using Save = std::function<void(const char* path)>;

// Each call that writes a file, with the ending of that file's name.
std::vector<std::pair<std::string, Save>> savers(Scene& scene, const kakan::Texture& texture) {
    const Save trace = [&](const char* path) {
        scene.context.trace(path);
        scene.context.trace(nullptr);
    };
    return {{".png", [](const char* path) { noise(64).write(path); }},
            {".png", [&](const char* path) { texture.save_png(path); }},
            {".png", [&](const char* path) { scene.context.surface().save_png(path); }},
            {".dds", [](const char* path) { noise(64).converted(KAKAN_FORMAT_BC5).write(path); }},
            {".kakan", [&](const char* path) { scene.context.save(path); }},
            {".json", trace}};
}

} // namespace

CASE(null, a_full_disk_leaves_the_old_file_and_nothing_beside_it) {
    Scene scene(64, 64, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture texture = scene.make_target(64, 64);
    for (const auto& [ending, save] : savers(scene, texture)) {
        fs::remove_all("out");
        fs::create_directory("out");
        const std::string path = "out/file" + ending;
        save(path.c_str());
        const uint64_t size = fs::file_size(path);
        write_file(path, "old");
        // An encoder writes its last bytes apart from the others.
        for (const uint64_t room : {uint64_t(0), size / 2, size - 15, size - 1}) {
            const FullDisk full(room);
            const Save& call = save;
            CHECK_THROWS(call(path.c_str()), KAKAN_ERROR_FILE, path.c_str());
            CHECK_EQ(read_file(path), "old");
            CHECK_EQ(count_files("out"), 1);
        }
    }
}

CASE(null, saving_writes_through_a_symbolic_link_and_keeps_permissions) {
    Scene scene(64, 64, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture texture = scene.make_target(64, 64);
    for (const auto& [ending, save] : savers(scene, texture)) {
        fs::remove_all("out");
        fs::create_directories("out/real");
        const std::string link = "out/link" + ending;
        fs::create_symlink("real/file", link);
        save(link.c_str());
        const uint64_t size = fs::file_size("out/real/file");
        write_file("out/real/file", "old");
        fs::permissions("out/real/file", fs::perms(0640));
        save(link.c_str());
        CHECK(fs::is_symlink(link) && fs::file_size("out/real/file") >= size && count_files("out/real") == 1);
        CHECK(fs::status("out/real/file").permissions() == fs::perms(0640));
    }
}

CASE(null, a_picture_can_be_written_into_a_pipe) {
    noise(64).write("file.png");
    CHECK(mkfifo("pipe.png", 0600) == 0);
    std::string received;
    std::thread reader([&] {
        std::ifstream pipe("pipe.png", std::ios::binary);
        received = text(pipe.rdbuf());
    });
    noise(64).write("pipe.png");
    reader.join();
    CHECK(fs::is_fifo("pipe.png") && received == read_file("file.png"));
}

CASE(null, a_large_picture_is_encoded_in_little_memory) {
    const kakan::Image image = noise(3072);
    // Room for two copies of its 36 MiB and for the reserve, but not for the file as well.
    cap_memory(112);
    image.write("large.png");
    cap_memory(512);
    auto file = kakan::desc<kakan_image_file_desc>();
    file.path = "large.png";
    CHECK(kakan::Image::read(file).pixels == image.pixels);
}

CASE(null, a_trace_can_be_read_while_it_runs_and_replaces_an_old_one_only_when_it_ends_whole) {
    Scene scene(8, 8);
    scene.context.trace("trace.json");
    for (int frame = 0; frame < 3; frame++) turn_once(scene);
    CHECK_HAS(read_file("trace.json"), "\"frame\":1}");
    scene.context.trace(nullptr);
    const std::string old = read_file("trace.json");

    scene.context.trace("trace.json");
    for (int frame = 0; frame < 3; frame++) turn_once(scene);
    CHECK_HAS(read_file("trace.json.kakan-partial"), "\"frame\":4}");
    {
        const FullDisk full(100);
        for (int frame = 0; frame < 3; frame++) turn_once(scene);
    }
    CHECK_THROWS(scene.context.trace(nullptr), KAKAN_ERROR_FILE, "trace.json");
    CHECK(read_file("trace.json") == old && !fs::exists("trace.json.kakan-partial"));
}

#endif
