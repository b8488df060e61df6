// The limits of glTF files, of levels of detail, and of the poses in a frame.

#include <filesystem>

#include "gltf.hpp"
#include "limits.hpp"

namespace {

// A list that has `item` so many times.
std::string copies(const char* name, const std::string& item, uint32_t count) {
    return text("'", name, "':[", item, repeated(count - 1, [&](uint32_t) { return "," + item; }), "]");
}

// Its accessor 0 has `count` points.
Gltf points(uint32_t count) {
    Gltf file;
    file.accessor(3, std::vector<float>(3 * count));
    return file;
}

const std::string dots = "{'mode':0,'attributes':{'POSITION':0}}";

// A node that draws mesh 0 at each point of accessor 0.
const std::string scattered =
    "{'mesh':0,'extensions':{'EXT_mesh_gpu_instancing':{'attributes':{'TRANSLATION':0}}}}";

// The members of a file that uses the images 0.png, 1.png and so on.
std::string with_images(uint32_t count) {
    const auto each = [&](const char* start, const char* end) {
        return repeated(count, [&](uint32_t at) { return text(at ? "," : "", start, at, end); });
    };
    return text("'nodes':[{'mesh':0}],'meshes':[{'primitives':[", each("{'material':", "}"),
                "]}],'materials':[", each("{'emissiveTexture':{'index':", "}}"), "],'textures':[",
                each("{'source':", "}"), "],", "'images':[", each("{'uri':'", ".png'}"), "]");
}

} // namespace

CASE(null, a_gltf_scene_ends_at_its_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto nodes = [&](uint32_t count) { points(1).load(scene, copies("nodes", "{}", count)); };
    const auto joints = [&](uint32_t count) {
        points(1).load(scene, text("'nodes':[{}],'skins':[{", copies("joints", "0", count), "}]"));
    };
    const auto morphing = [](uint32_t count) {
        return text("'meshes':[{'primitives':[{'mode':0,'attributes':{'POSITION':0},",
                    copies("targets", "{'POSITION':0}", count), "}]}],");
    };
    const auto morphs = [&](uint32_t count) {
        points(1).load(scene, morphing(256) + copies("nodes", "{'mesh':0}", count));
    };
    check_exact(scene, {{65535, "65536 nodes, over the limit of 65535", nodes},
                        {1 << 18, "262145 joints, over the limit of 262144", joints},
                        {256, "more morph targets than the limit of 65536", morphs}});

    const auto parts = [&](uint32_t count) {
        points(count).load(
            scene, text("'nodes':[", scattered, "],'meshes':[{", copies("primitives", dots, 16), "}]"));
    };
    const auto instances = [&](uint32_t count) {
        points(count).load(scene, text("'nodes':[", scattered, "],'meshes':[", mesh_of(dots), "]"));
    };
    const auto deformed = [&](uint32_t count) {
        points(1 << 16).load(scene, morphing(1) + copies("nodes", "{'mesh':0}", count));
    };
    const auto vertices = [&](uint32_t count) {
        points(1 << 16).load(
            scene, text("'nodes':[{'mesh':0}],'meshes':[{", copies("primitives", dots, count), "}]"));
    };
    const auto images = [&](uint32_t count) { points(1).load(scene, with_images(count)); };
    const auto alternatives = [&](uint32_t count) {
        const std::string ids = repeated(count, [](uint32_t at) { return text(at ? "," : "", at + 1); });
        points(1).load(scene, text("'scenes':[{'nodes':[0]}],'meshes':[", mesh_of(dots),
                                   "],'nodes':[{'mesh':0,'extensions':{'MSFT_lod':{'ids':[", ids, "]}}}",
                                   repeated(count, [](uint32_t) { return ",{'mesh':0}"; }), "]"));
    };
    check_exact(scene, {{KAKAN_MAX_DETAIL_LEVELS, "13 coarser levels of detail", alternatives}});
    check_refuses_one_more(scene, {{1 << 16, "more parts than the limit of 1048576", parts},
                                   {1 << 20, "1048577 instances, over the limit of 1048576", instances},
                                   {256, "morphs more vertices than the limit of 16777216", deformed},
                                   {16384, "more images than the limit of 16384", images},
                                   {256, "over 16777216 vertices", vertices}});
}

CASE(null, gltf_vertices_count_only_where_they_are_used) {
    Scene scene(1, 1);
    cap_memory();
    Gltf file = points(1 << 16);
    const std::string indices = file.accessor<uint8_t>(1, {0, 1, 2, 2, 1, 3});
    const std::string square = "{'attributes':{'POSITION':0,'NORMAL':0},'indices':" + indices + "}";
    const kakan::Model model =
        file.load(scene, text("'nodes':[{'mesh':0}],'meshes':[{", copies("primitives", square, 300), "}]"));
    uint32_t triangles = 0;
    kakan::check(kakan_model_get_triangles(model, -1, nullptr, 0, &triangles));
    CHECK_EQ(triangles, 600);
}

CASE(null, small_gltf_files_that_stand_for_too_much_memory_are_refused_before_they_are_decoded) {
    Scene scene(1, 1);
    image_of(Picture(2048, 2048)).write("flat.png");
    cap_memory();
    const auto pictures = [&](uint32_t count) {
        for (uint32_t at = 0; at < count; at++) std::filesystem::copy_file("flat.png", text(at, ".png"));
        points(1).load(scene, with_images(count));
    };
    // Only the header of a KTX2 file. It has a Vulkan format or 0 for Basis, 8,192 pixels a side, and
    // Zstandard.
    const auto ktx2 = [&](uint32_t format) {
        return [&scene, format](uint32_t count) {
            const uint32_t header[20] = {0x58544BAB, 0xBB303220, 0x0A1A0A0D, format, 1, 8192,
                                         8192,       0,          0,          1,      1, 2};
            for (uint32_t at = 0; at < count; at++)
                std::ofstream(text(at, ".png"), std::ios::binary)
                    .write(reinterpret_cast<const char*>(header), sizeof header);
            points(1).load(scene, with_images(count));
        };
    };
    const auto draco = [&](uint32_t triangles) {
        // The header of an Edgebreaker mesh of version 2.2.
        std::vector<uint8_t> data = {'D', 'R', 'A', 'C', 'O', 2, 2, 1, 1, 0, 0, 0};
        // Its counts of vertices, triangles, attributes and symbols, with 7 bits in each byte.
        const uint8_t low = uint8_t(triangles | 128), middle = uint8_t(triangles >> 7 | 128),
                      high = uint8_t(triangles >> 14);
        data.insert(data.end(), {low, middle, high, low, middle, high, 0, low, middle, high});
        data.resize(32);
        Gltf file = points(3);
        const std::string view = file.accessor(1, data);
        file.load(scene, text("'nodes':[{'mesh':0}],'meshes':[{'primitives':[{'attributes':{'POSITION':0},",
                              "'extensions':{'KHR_draco_mesh_compression':{'bufferView':", view, "}}}]}]"));
    };
    check_refuses_one_more(scene, {{192, "the images take more memory than the limit of 3 GiB", pictures},
                                   {12, "the images take more memory than the limit of 3 GiB", ktx2(37)},
                                   {48, "the images take more memory than the limit of 3 GiB", ktx2(0)},
                                   {32 * 4096, "its Draco data is too large", draco}});
}

// Most lists have no limit of their own, and an item takes far more memory than text.
CASE(null, a_gltf_list_that_memory_cannot_hold_is_an_error) {
    Scene scene(1, 1);
    const std::pair<const char*, const char*> lists[] = {{"nodes", "{}"},
                                                         {"nodes", "{'mesh':0}"},
                                                         {"materials", "{}"},
                                                         {"samplers", "{'wrapS':10497}"},
                                                         {"extras", "{'a':{'b':{}}}"}};
    std::vector<std::string> paths;
    for (const auto& [name, item] : lists) {
        for (uint32_t count = 20000; count < 400000; count += count / 2) {
            paths.push_back(text(paths.size(), ".gltf"));
            points(1).save(paths.back(),
                           text(list("meshes", {mesh_of(dots)}), ",", copies(name, item, count)));
        }
    }
    cap_memory(48);
    int refusals = 0;
    for (const std::string& path : paths) {
        try {
            kakan::Model(scene.context, Gltf::file_model(path.c_str()));
        } catch (const kakan::Error& error) {
            CHECK(error.status() == KAKAN_ERROR_LIMIT || error.status() == KAKAN_ERROR_OUT_OF_MEMORY);
            refusals++;
        }
        scene.context.flush();
    }
    CHECK(refusals > 0);
    cap_memory();
    check_still_works(scene);
}

CASE(null, what_is_made_of_a_model_ends_at_its_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto clip_models = [&](uint32_t count) {
        Arm bare;
        kakan_model_desc desc = bare.desc();
        desc.clip_count = 0;
        const kakan::Model still(scene.context, desc);
        const std::vector<kakan_model> all(count, still);
        desc.clip_models = all.data(), desc.clip_model_count = count;
        kakan::Model(scene.context, desc);
    };
    check_exact(scene, {{4096, "clip_model_count is 4097, over the limit of 4096", clip_models}});

    const auto triangles = [&](uint32_t count) {
        Gltf file = points(count);
        const std::string corners = file.accessor(3, std::vector<float>(9 * 8192));
        const kakan::Model model =
            file.load(scene, text("'nodes':[", scattered, "],'meshes':[",
                                  mesh_of("{'attributes':{'POSITION':" + corners + "}}"), "]"));
        uint32_t total = 0;
        kakan::check(kakan_model_get_triangles(model, -1, nullptr, 0, &total));
        CHECK_EQ(total, 1 << 26);
    };
    check_exact(scene, {{8192, "triangles, over the limit of 67108864", triangles}});

    const auto simplified = [&](uint32_t count, float tolerance) {
        const float corners[9] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
        const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
        const std::vector<uint16_t> indices(3 * count);
        const auto detail = with<kakan_detail_desc>([&](auto& d) { d.tolerance = tolerance; });
        kakan::Mesh(scene.context,
                    {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLES, 3, 12, 3 * count, KAKAN_INDEX_UINT16,
                     1, sizeof position, corners, indices.data(), &position, nullptr, &detail});
    };
    check_refuses_one_more(scene, {{1 << 22, "4194305 triangles to simplify, over the limit of 4194304",
                                    [&](uint32_t count) { simplified(count, 1); }}});
    simplified(1, 1024);
    CHECK_THROWS(simplified(1, 1025), KAKAN_ERROR_INVALID_VALUE, "tolerance is 1025, not from 0 to 1024");
}

CASE(null, the_poses_of_a_frame_end_at_their_limit) {
    Scene scene(1, 1, KAKAN_CONTEXT_NO_CULLING);
    cap_memory(1024);
    // Each of its 1,024 bones moves a square.
    Arm arm;
    arm.bones.resize(1024, {0, {}, {}, {}, {}, 0, nullptr});
    for (uint32_t bone = 2; bone < 1024; bone++) arm.add_quad(0, 0, 1, 1, bone);
    const kakan::Model model(scene.context, arm.desc());
    const auto figures = [&](uint32_t count) {
        std::vector<kakan::Figure> all;
        scene.target();
        while (all.size() < count) {
            kakan_animation bent{};
            bent.layers[0] = {0, float(all.size()) / 2048, 0, 1, 0};
            all.emplace_back(model).set_pose(bent);
            scene.recorder.draw(all.back());
        }
        scene.frame();
    };
    check_exact(scene, {{1024, "the limit of 1048576 skinning matrices", figures, KAKAN_EVENT_JOBS_DROPPED}});
}
