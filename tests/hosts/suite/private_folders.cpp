// A snapshot or a capture holds the names of files, but none of the folders that they were in.

#include <filesystem>
#include <thread>

#include "gltf.hpp"
#include "texturing.hpp"
#include "world.hpp"

namespace {

void check_is_private(const std::string& content) {
    const std::string working = std::filesystem::current_path().filename().string();
    for (const std::string& folder : {working, std::string("Ann"), std::string("Lee")})
        if (const size_t at = content.find(folder); at != std::string::npos && folder.size() > 2)
            fail(__FILE__, __LINE__, text("the file has ", content.substr(at, 80)));
}

// `folder` leads to the folder "Ann Lee".
void save_with_files_in(const std::string& folder) {
    std::filesystem::create_directories("Ann Lee");
    image_of(Picture(2, 2, blue)).write("Ann Lee/blue.png");
    write_file("Ann Lee/a.vert", quad_vertex);
    write_file("Ann Lee/tint.glsl", "#pragma once\nvec4 tint() { return vec4(1.0); }");
    write_file("Ann Lee/wrong.glsl", "nonsense");
    const std::string absolute = std::filesystem::absolute("Ann Lee").string();
    const std::string main = "\nvoid main() { gl_FragColor = tint(); }";
    write_file("Ann Lee/a.frag", text("#include \"", absolute, "/tint.glsl\"\n",
                                      "#if 0\n#include \"../Ann Lee/none.glsl\"\n#endif", main));
    write_file("Ann Lee/b.frag", "#include \"../Ann Lee/wrong.glsl\"" + main);
    write_file("Ann Lee/map.tmx", R"(<map orientation="orthogonal" width="1" height="1" tilewidth="8"
        tileheight="8"><layer width="1" height="1"><data encoding="csv">0</data></layer></map>)");

    // It has no callback, so that its events wait.
    auto surface = kakan::desc<kakan_surface_desc>();
    surface.width = surface.height = 1;
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = backend;
    desc.flags = KAKAN_CONTEXT_RETAIN | KAKAN_CONTEXT_QUIET;
    desc.surface = &surface;
    kakan::Context context(desc);
    kakan::Recorder recorder(context);
    const auto shader_from = [&](const char* name) {
        const std::string vertex = folder + "/a.vert";
        const std::string fragment = folder + name;
        auto files = kakan::desc<kakan_shader_desc>();
        files.vertex_path = vertex.c_str();
        files.fragment_path = fragment.c_str();
        return kakan::Shader(context, files);
    };
    const auto texture_from = [&](const char* name, uint32_t flags) {
        return kakan::Texture(context, file_desc((folder + name).c_str(), flags));
    };
    const kakan::Shader good = shader_from("/a.frag");
    const kakan::Shader broken = shader_from("/b.frag");
    const kakan::Texture loaded = texture_from("/blue.png", 0);
    const kakan::Texture missing = texture_from("/missing.png", KAKAN_TEXTURE_IN_BACKGROUND);
    const auto model_from = [&](const char* name) {
        const std::string path = folder + name;
        return kakan::Model(context, Gltf::file_model(path.c_str(), KAKAN_MODEL_BACKGROUND));
    };
    const kakan::Model missing_model = model_from("/missing.glb");
    const std::string map_path = folder + "/map.tmx";
    auto map_file = kakan::desc<kakan_tiled_desc>();
    map_file.path = map_path.c_str();
    const kakan::Tilemap map(context, map_file);
    auto own = texture_desc(1, 1, KAKAN_FORMAT_RGBA8);
    own.debug_label = "ui/button.png";
    const kakan::Texture labelled(context, own);
    eventually([&] { return context.flush(), missing.state() == KAKAN_RESOURCE_FAILED; });
    eventually([&] { return context.flush(), missing_model.state() == KAKAN_RESOURCE_FAILED; });

    context.capture((folder + "/frame.capture").c_str());
    recorder.new_target(kakan::desc<kakan_target_desc>());
    recorder.draw(map);
    recorder.set_shader(good);
    recorder.set_texture(context.uniform("u_texture"), loaded);
    recorder.draw(map);
    context.submit({recorder});
    CHECK(context.render());
    // These are still in the queue.
    const kakan::Shader late = shader_from("/a.frag");
    const kakan::Texture late_failure = texture_from("/late.png", KAKAN_TEXTURE_IN_BACKGROUND);
    const kakan::Model late_model = model_from("/late.glb");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    context.save("all.snapshot");

    const std::string capture = read_file("Ann Lee/frame.capture");
    const std::string snapshot = read_file("all.snapshot");
    check_is_private(capture);
    check_is_private(snapshot);
    for (const char* name : {"blue.png", "tint.glsl", "map.tmx"}) CHECK_HAS(capture, name);
    for (const char* name :
         {"missing.png", "late.png", "missing.glb", "wrong.glsl", "frame.capture", "ui/button.png"})
        CHECK_HAS(snapshot, name);

    std::string messages;
    for (auto event = kakan::desc<kakan_event>(); kakan_event_poll(context, &event) == KAKAN_OK;)
        messages += event.message;
    CHECK_HAS(messages, "Ann Lee/missing.png");
    CHECK_HAS(messages, "Ann Lee/wrong.glsl, line");
}

} // namespace

CASE(null, saved_files_hold_no_folder_of_a_relative_path) { save_with_files_in("./Ann Lee"); }

CASE(null, saved_files_hold_no_folder_of_an_absolute_path) {
    save_with_files_in(std::filesystem::absolute("Ann Lee").string());
}
