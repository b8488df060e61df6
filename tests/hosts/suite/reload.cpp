// Shaders and the host's libraries, replaced while the host runs.

#include <filesystem>

#include "world.hpp"

namespace {

const std::string vertex = "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";

std::string fragment(const char* color) {
    return text("// line 1\nvoid main() { gl_FragColor = ", color, "; }\n");
}

Picture cover(Scene& scene, kakan_shader shader) {
    scene.target();
    scene.recorder.set_shader(shader);
    scene.rect(0, 0, scene.width, scene.height, white);
    return scene.frame();
}

kakan::Shader from_file(Scene& scene, const char* path) {
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = vertex.c_str(), desc.fragment_path = path;
    return {scene.context, desc};
}

} // namespace

CASE(draws, a_shader_is_replaced_under_its_handle_unless_the_new_one_is_broken) {
    Scene scene(4, 4);
    kakan::Shader shader = scene.make_shader(vertex, fragment("nonsense"), "mood");
    scene.context.flush();
    scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER);
    shader.replace(shader_desc(vertex, fragment("vec4(1.0, 0.0, 0.0, 1.0)")));
    CHECK_EQ(cover(scene, shader).count(red), 16);
    CHECK_EQ(shader.state(), KAKAN_RESOURCE_READY);
    shader.replace(shader_desc(vertex, fragment("nonsense")));
    CHECK_EQ(cover(scene, shader).count(red), 16);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_SHADER),
              "shader \"mood\": fragment_source, line 2");
    shader.replace(shader_desc(vertex, fragment("vec4(0.0, 1.0, 0.0, 1.0)")));
    CHECK_EQ(cover(scene, shader).count(green), 16);
}

CASE(draws, a_saved_shader_file_is_taken_up_and_its_error_is_shown) {
    Scene scene(320, 120, KAKAN_CONTEXT_WATCH_FILES);
    write_file("sky.frag", fragment("vec4(0.0, 0.0, 1.0, 1.0)"));
    const kakan::Shader shader = from_file(scene, "sky.frag");
    CHECK_SAME(cover(scene, shader), Picture(320, 120, blue));

    write_file("sky.frag", fragment("nonsense"));
    Picture picture(0, 0);
    eventually([&] { return (picture = cover(scene, shader)).count(white) > 200; });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_SHADER), "sky.frag, line 2");
    CHECK(picture.at(8, 8).r > 100 && picture.at(8, 8).b < 60 && picture.at(4, 4) == blue &&
          picture.at(319, 119) == blue);

    // As an editor does that renames a new file over the old.
    write_file("sky.new", fragment("vec4(0.0, 1.0, 0.0, 1.0)"));
    std::filesystem::rename("sky.new", "sky.frag");
    eventually([&] { return cover(scene, shader).count(green) == 320 * 120; });
}

CASE(vulkan, shader_files_load_as_editors_save_them) {
    Scene scene(4, 4);
    const std::string plain = "// caf\xE9\r\nvoid main() {\r\n gl_FragColor = vec4(1.0, 0.0, 0.0, 1.0);\r\n}";
    std::string little = "\xFF\xFE", big = "\xFE\xFF";
    for (const char letter : plain) little += {letter, 0}, big += {0, letter};
    for (const std::string& content : {plain, "\xEF\xBB\xBF" + plain, little, big}) {
        write_file("шейдер 1.frag", content);
        CHECK_EQ(cover(scene, from_file(scene, "шейдер 1.frag")).count(red), 16);
    }
    CHECK_THROWS(from_file(scene, "absent.frag"), KAKAN_ERROR_FILE, "absent.frag");
    CHECK_THROWS(from_file(scene, "."), KAKAN_ERROR_FILE, "not a file");
    auto both = shader_desc(vertex, plain);
    both.fragment_path = "a";
    CHECK_THROWS(kakan::Shader(scene.context, both), KAKAN_ERROR_INVALID_VALUE,
                 "both fragment_source and fragment_path");
}

CASE(null, a_module_is_reloaded_without_its_old_callback) {
    const std::string first = read_file(HOSTS "/libplugin1.so"), second = read_file(HOSTS "/libplugin2.so");
    const auto files = [] { return std::distance(std::filesystem::directory_iterator("."), {}); };
    kakan_api api;
    kakan::check(kakan_get_api(KAKAN_API_VERSION, sizeof api, &api));
    Scene scene(4, 4);
    scene.context.flush();
    int counter = 0;
    const auto cause_an_event = [&] {
        return counter = 0, scene.make_quad(), scene.context.flush(), counter;
    };
    CHECK_THROWS(kakan::Module("game.so"), KAKAN_ERROR_FILE, "game.so");
    write_file("game.so", first);
    // What a process left that has crashed.
    write_file(".game.so.kakan-2147483646-1", first);
    {
        kakan::Module module("game.so");
        const auto start = [&] {
            return module.find<int(const kakan_api*, kakan_context, int*)>("plugin_start")(
                &api, scene.context, &counter);
        };
        CHECK(start() == 1 && cause_an_event() == 1 && files() == 2);
        CHECK(!module.poll() && !module.reload());
        CHECK_THROWS(module.find<int()>("malloc"), KAKAN_ERROR_MODULE, "does not export \"malloc\"");

        const auto wait = [&](const char* name) { eventually([&] { return module.poll(name); }); };
        for (const std::string& bad :
             {second.substr(0, second.size() / 2), second.substr(0, second.size() - 1),
              second.substr(0, 4096) + std::string(second.size() - 4096, 0), std::string()}) {
            write_file("game.so", bad);
            CHECK_THROWS(wait(nullptr), KAKAN_ERROR_MODULE, "not a whole library");
            CHECK(!module.poll() && cause_an_event() == 1);
        }
        write_file("game.so", second);
        CHECK_THROWS(wait("plugin_stop"), KAKAN_ERROR_MODULE, "does not export \"plugin_stop\"");
        std::filesystem::remove("game.so");
        CHECK(!module.poll());
        write_file("game.so", second);
        wait("plugin_start");
        CHECK_EQ(cause_an_event(), 1);
        CHECK(module.reload());
        CHECK(cause_an_event() == 0 && scene.context.poll());
        CHECK(start() == 2 && cause_an_event() == 2 && files() == 2);
    }
    CHECK(cause_an_event() == 0 && files() == 1);
}
