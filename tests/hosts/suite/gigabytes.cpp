// The limits of a gigabyte or so, passed with data and files that take no memory and no disk.

#include <sys/mman.h>

#include <filesystem>

#include "cells.hpp"
#include "figures.hpp"
#include "fonts.hpp"
#include "levels.hpp"
#include "limits.hpp"
#include "loop.hpp"

namespace {

constexpr uint32_t gibibyte = 1 << 30;

// 4 GiB. Pages that cannot be written do not count towards the cap.
template <class Item = void>
const Item* zeros() {
    static const void* const pages =
        mmap(nullptr, size_t(4) << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return static_cast<const Item*>(pages);
}

// A file of zeros that is all hole.
struct Hollow {
    const char* path;

    Hollow(const char* name, uint64_t size) : path(name) {
        std::ofstream{path}, std::filesystem::resize_file(path, size);
    }
    ~Hollow() { std::filesystem::remove(path); }
};

} // namespace

CASE(null, a_gigabyte_too_much_is_refused_before_it_is_copied) {
    Scene scene(1, 1);
    cap_memory();
    const auto texture = [&](uint32_t layers) {
        kakan_texture_desc desc = texture_desc(1024, 1024, KAKAN_FORMAT_RGBA8);
        desc.kind = KAKAN_TEXTURE_KIND_ARRAY, desc.layers = layers;
        desc.pixels = zeros(), desc.pixels_size = size_t(layers) << 22;
        kakan::Texture(scene.context, desc);
    };
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    const auto mesh = [&](uint32_t vertices, uint32_t indices) {
        kakan::Mesh(scene.context,
                    {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLES, vertices, 8, indices,
                     KAKAN_INDEX_UINT16, 1, sizeof position, zeros(), zeros(), &position, nullptr, nullptr});
    };
    const auto transient = [&](uint32_t vertices, uint32_t indices) {
        scene.recorder.transient({sizeof(kakan_transient_desc), KAKAN_INDEX_UINT16, scene.quad, vertices, 8,
                                  indices, 0, zeros(), zeros()});
    };
    // The first of each pair is small, and the second would fit by itself.
    const auto more_vertices = [&](uint32_t count) { transient(1, 0), transient(count - 1, 0); };
    const auto more_indices = [&](uint32_t count) { transient(1, 6), transient(1, count - 6); };
    const auto instances = [&](uint32_t count) {
        kakan::Instances(scene.context, with<kakan_instances_desc>([&](auto& d) {
                             d.mesh = scene.quad, d.count = count, d.transforms = zeros<float>();
                         }));
    };
    const auto jobs = [&](uint32_t count) {
        scene.target(), scene.recorder.new_jobs(with<kakan_bulk_desc>([&](auto& d) {
            d.visual = scene.quad, d.count = count, d.values = zeros<float>(), d.value_count = 1;
        }));
    };
    const auto kinds = [&](uint32_t count) {
        const auto style = with<kakan_tile_style>([&](auto& d) {
            d.kinds = zeros<kakan_tile_kind>(), d.kind_count = count, d.kind_stride = sizeof(kakan_tile_kind);
        });
        kakan::Tilemap(scene.context,
                       with<kakan_tilemap_desc>([&](auto& d) { d.width = d.height = 1, d.style = &style; }));
    };
    const auto cell = [&](uint32_t size) {
        kakan::World world(scene.context, world_desc(1, rings({0})));
        world.observe({});
        kakan_cell_desc desc = cell_desc();
        desc.data = zeros(), desc.data_size = size;
        CHECK_THROWS(kakan::answer(world.take_request().value(), desc), KAKAN_ERROR_LIMIT, "data_size");
    };
    const auto model = [&](uint32_t vertices, uint32_t indices, uint32_t keys) {
        const kakan_channel channel = {0, KAKAN_CHANNEL_ROTATION, 0, keys, zeros<float>(), zeros<float>()};
        const kakan_clip clip = {1, sizeof channel, &channel, ""};
        const Arm arm;
        kakan_model_desc desc = arm.desc();
        desc.vertices = zeros<kakan_model_vertex>(), desc.vertex_count = vertices;
        desc.indices = zeros<uint32_t>(), desc.index_count = indices, desc.clips = &clip, desc.clip_count = 1;
        kakan::Model(scene.context, desc);
    };
    check_refuses_one_more(
        scene,
        {{512, "2151677952 bytes are over the limit of 2 GiB", texture},
         {gibibyte / 8, "vertex_count is 134217729, which makes", [&](uint32_t n) { mesh(n, 0); }},
         {gibibyte / 2, "index_count is 536870913, which makes", [&](uint32_t n) { mesh(1, n); }},
         {gibibyte / 8, "no room for more transient meshes", more_vertices},
         {gibibyte / 2, "no room for more transient meshes", more_indices},
         {1 << 24, "count is 16777217, which makes 1073741888 bytes, over the limit of 1 GiB", instances},
         {1 << 24, "no room for more jobs", jobs},
         {1 << 24, "kinds has 16777217 items, over the limit of 16777216", kinds},
         {gibibyte, "data_size is 1073741825, over the limit of 1 GiB", cell, KAKAN_EVENT_CELL_FAILED},
         {1 << 22, "4194305 vertices, over the limit of 4194304", [&](uint32_t n) { model(n, 3, 1); }},
         {1 << 24, "16777217 indices, over the limit of 16777216", [&](uint32_t n) { model(1, n, 1); }},
         {1 << 24, "key_count is 16777217, over the limit of", [&](uint32_t n) { model(1, 3, n); }}});
}

CASE(null, a_file_that_is_too_large_is_refused_before_it_is_read) {
    Scene scene(1, 1);
    cap_memory();
    const auto by_path = [&](auto resource, auto desc) {
        return [&scene, desc](uint32_t size) mutable {
            const Hollow file("large", size);
            desc.path = file.path, decltype(resource)(scene.context, desc);
        };
    };
    const auto in_memory = [&](auto resource, auto desc) {
        return [&scene, desc](uint32_t size) mutable {
            desc.data = zeros(), desc.data_size = size, decltype(resource)(scene.context, desc);
        };
    };
    const auto shader = [&](uint32_t size) {
        const Hollow file("large", size);
        kakan::Shader(scene.context,
                      with<kakan_shader_desc>([&](auto& d) { d.vertex_path = d.fragment_path = file.path; }));
    };
    const auto snapshot = [](uint32_t mebibytes) {
        const Hollow file("large", uint64_t(mebibytes) << 20);
        kakan::Context(with<kakan_context_desc>([](auto& d) { d.backend = backend; }), file.path);
    };
    const auto cell = [&](uint32_t size) {
        const Hollow file("0_0.bin", size);
        // So that it fails just once.
        kakan_residency residency = rings({0});
        residency.retry_delay = 3600;
        const auto loader = with<kakan_loader_desc>([](auto& d) { d.folder = "."; });
        kakan::World world(scene.context, world_desc(1, residency));
        world.set_loader(&loader), world.observe({});
        CHECK_EQ(world.progress(KAKAN_WAIT_FOREVER).failed, 1);
    };
    const auto level = [&](uint32_t size) {
        const Hollow file("large", size);
        kakan::TiledLevel(scene.context, file.path);
    };
    const auto edits = [&](uint32_t size) {
        const Hollow file("0_0.edits", size);
        kakan::World world(scene.context, world_desc(1, rings({0})));
        world.set_save_folder("."), world.observe({});
        answer_hills(world.take_request().value());
        CHECK_EQ(world.progress(1).failed, 1);
    };
    const auto font = kakan::desc<kakan_font_desc>();
    const auto image = file_desc(nullptr);
    const auto tiled = kakan::desc<kakan_tiled_desc>();
    const auto model = kakan::desc<kakan_model_desc>();
    check_refuses_one_more(
        scene, {{gibibyte + (1 << 20), "over the limit of 1074790400", by_path(kakan::Texture(), image)},
                {gibibyte + (1 << 20), "over the limit of 1074790400", in_memory(kakan::Texture(), image)},
                {gibibyte, "over the limit of 1073741824", by_path(kakan::Tilemap(), tiled)},
                {gibibyte, "over the limit of 1 GiB", in_memory(kakan::Tilemap(), tiled)},
                {gibibyte, "over the limit of 1073741824", by_path(kakan::Model(), model)},
                {gibibyte, "over the limit of 1 GiB", in_memory(kakan::Model(), model)},
                {gibibyte, "over the limit of 1073741824", cell, KAKAN_EVENT_CELL_FAILED},
                {gibibyte, "over the limit of 1073741824", level},
                {gibibyte, "over the limit of 1073741824", edits, KAKAN_EVENT_CELL_FAILED},
                {gibibyte, "over the limit of 1073741824", by_path(kakan::Font(), font)},
                {gibibyte, "over the limit of 1073741824", in_memory(kakan::Font(), font)},
                {2 << 20, "over the limit of 2097152", shader},
                {64 << 10, "over the limit of 68719476736", snapshot}});
}

CASE(null, a_level_whose_files_add_up_to_too_much_is_refused) {
    Scene scene(1, 1);
    cap_memory();
    // A picture is read again for each colour that is to be transparent in it.
    write_png("padded.png", quarters(2));
    std::filesystem::resize_file("padded.png", 16 << 20);
    const auto pictures = [&](uint32_t count) {
        const auto layer = [](uint32_t at) {
            return text("<imagelayer><image source='padded.png' trans='", 100000 + at, "'/></imagelayer>");
        };
        kakan::TiledLevel(scene.context, write_map(1, 1, repeated(count, layer)));
    };
    check_refuses_one_more(scene, {{255, "with all that it names is over the limit of 4 GiB", pictures}});
}

CASE(null, fonts_and_their_text_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const kakan::Font font(scene.context, dejavu);
    const auto fonts = [&](uint32_t count) {
        const std::vector<kakan_font> all(count - 1, font);
        kakan::Font(scene.context, with<kakan_font_desc>([&](auto& d) {
                        d.path = dejavu, d.fallbacks = all.data(), d.fallback_count = count - 1;
                    }));
    };
    const auto weight = [&](uint32_t number) {
        kakan::Font(scene.context,
                    with<kakan_font_desc>([&](auto& d) { d.path = dejavu, d.weight = number; }));
    };
    const auto line = [&](uint32_t size) {
        kakan::measure(font.paragraph(std::string(size, 'a').c_str(), 0, 0, 9));
    };
    const auto lines = [&](uint32_t size) {
        const std::string all = repeated(size, [](uint32_t at) { return at % 80 ? 'a' : '\n'; });
        start_flat(scene), scene.recorder.paragraph(font.paragraph(all.c_str(), 0, 0, 9));
    };
    check_exact(scene, {{256, "the fonts are over the limit of 256", fonts},
                        {1000, "weight is 1001, over the limit of 1000", weight},
                        {32 << 10, "over the limit of 32768 bytes with no line break", line},
                        {1 << 20, "1048577 bytes, over the limit of 1048576", lines}});
}

CASE(null, what_is_far_over_a_small_limit_is_refused_before_it_is_copied) {
    Scene scene(1, 1);
    const std::string long_text(100 << 20, ' ');
    const auto target = scene.make_target(1, 1);
    kakan::World world(scene.context, world_desc(1, rings({0})));
    world.observe({});
    const auto request = *world.take_request();
    const auto bones = [&](uint32_t count) {
        Arm arm;
        auto desc = arm.desc();
        desc.bones = zeros<kakan_bone>(), desc.bone_count = count;
        kakan::Model(scene.context, desc);
    };
    const auto layers = [&](uint32_t count) {
        world.set_look(with<kakan_world_look>([&](auto& d) {
            d.layers = zeros<kakan_terrain_layer>(), d.layer_count = count, d.layer_stride = sizeof *d.layers;
        }));
    };
    const auto heights = [&](uint32_t side) {
        const auto image = with<kakan_image>([&](auto& d) {
            d.width = d.height = side, d.format = KAKAN_FORMAT_R32F;
            d.pixels = const_cast<void*>(zeros()), d.pixels_size = gibibyte;
        });
        auto cell = cell_desc();
        cell.heights = &image;
        kakan::answer(request, cell);
    };
    const auto groups = [&](uint32_t count) {
        scene.target(black, target);
        for (uint32_t ticket = 0; ticket < count; ticket++)
            add_job(scene, scene.quad, KAKAN_JOB_DEFERRED, ticket);
        scene.frame();
    };
    const auto source = [&](uint32_t) { kakan::Shader(scene.context, shader_desc(long_text, long_text)); };
    cap_memory(90);
    check_refuses_one_more(scene, {{1500000, "bones, over the limit", bones},
                                   {(1 << 24) - 1, "over the limit of 4", layers},
                                   {0, "vertex_source is over the limit of 1 MiB", source},
                                   {130000, "over 65536 groups", groups}});
    CHECK_THROWS(heights(16384), KAKAN_ERROR_LIMIT, "over the limit of 2049");
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_CELL_FAILED, KAKAN_ERROR_LIMIT), "16384x16384");
    check_still_works(scene);
}
