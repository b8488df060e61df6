// A Vulkan device that forgives nothing. `window.cpp` has the cases with a window.

#include "../strict_vulkan.h"
#include "texturing.hpp"
#include "world.hpp"

CASE(strict, the_strict_device_has_only_what_vulkan_promises) {
    Scene scene(64, 48);
    CHECK(!scene.draws_into(KAKAN_FORMAT_R16) && !scene.draws_into(KAKAN_FORMAT_R8_SIGNED));
    CHECK_EQ(scene.context.info().max_layers, 256);
    World(scene).first_frame();
    CHECK_EQ(strict_device().spills, 0);
}

CASE(strict, a_texture_over_the_limit_of_its_own_kind_is_refused_by_name) {
    Scene scene(1, 1);
    auto desc = texture_desc(4097, 4097, KAKAN_FORMAT_R8);
    desc.kind = KAKAN_TEXTURE_KIND_CUBE;
    const kakan::Texture cube(scene.context, desc);
    const kakan::Texture smooth = scene.make_target(4, 4, KAKAN_FORMAT_RGBA32F, 4);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_LIMIT), "4096x4096");
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_UNSUPPORTED), "samples is 4");
}

CASE(strict, a_texture_over_the_size_of_one_allocation_is_refused_by_name) {
    Scene scene(1, 1);
    auto desc = texture_desc(8192, 8192, KAKAN_FORMAT_RGBA8);
    desc.kind = KAKAN_TEXTURE_KIND_ARRAY, desc.layers = 5, desc.flags = KAKAN_TEXTURE_TARGET;
    const kakan::Texture vast(scene.context, desc);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_LIMIT), "limit of 1073741824");
}

CASE(strict, a_mesh_that_the_devices_indices_cannot_reach_is_dropped_by_name) {
    Scene scene(1, 1);
    const std::vector<uint32_t> vertices((1 << 24) + 1);
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_SNORM16X2, 0};
    const auto dropped = [&](uint32_t count) {
        const uint32_t indices[] = {0, 1, count - 1};
        const kakan::Mesh mesh(scene.context, {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLES, count, 4, 3,
                                               KAKAN_INDEX_UINT32, 1, sizeof position, vertices.data(),
                                               indices, &position, "vast", nullptr});
        scene.target(), scene.recorder.draw(mesh), scene.frame();
        return scene.stats().dropped_jobs;
    };
    CHECK_EQ(dropped(1 << 24), 0);
    CHECK_EQ(dropped((1 << 24) + 1), 1);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_LIMIT), "for an index is 16777215");
}

CASE(strict, varyings_leave_room_for_the_built_ins) {
    Scene scene(1, 1);
    const auto shader = [&](int count) {
        const std::string head = text("varying vec4 v[", count, "];");
        return scene.make_shader(
            head + "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position);" +
                text("for (int i = 0; i < ", count, "; i++) v[i] = kakan_value(); }"),
            head + text("void main() { gl_FragColor = v[", count - 1, "] * gl_FragCoord.w; }"));
    };
    const kakan::Shader fitting = shader(14), over = shader(15);
    scene.target(), scene.recorder.set_shader(fitting), scene.rect(0, 0, 1, 1, green);
    CHECK_SAME(scene.frame(), Picture(1, 1, green));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_LIMIT),
              "15 varyings are over this device's limit of 14");
}

CASE(strict, what_the_gpus_memory_has_no_room_for_goes_to_the_systems) {
    strict_device().is_full = true;
    Scene scene(64, 48);
    World(scene).first_frame();
    CHECK(strict_device().spills > 0);
}

CASE(strict, a_lack_of_host_memory_or_addresses_is_a_lack_of_memory) {
    Scene scene(64, 48);
    const Picture expected = World(scene).first_frame();
    // Too large for the memory that kakan has mapped already.
    const kakan::Texture large = scene.make_target(2100, 2100);
    scene.context.flush();
    strict_device().allocate = {VK_ERROR_OUT_OF_HOST_MEMORY, 1, 0};
    CHECK_THROWS(scene.read(large, 2100, 2100), KAKAN_ERROR_OUT_OF_MEMORY, "no room");
    strict_device().map = {VK_ERROR_MEMORY_MAP_FAILED, 1, 0};
    CHECK_THROWS(scene.read(large, 2100, 2100), KAKAN_ERROR_OUT_OF_MEMORY, "no room");
    CHECK_SAME(World(scene).first_frame(), expected);
}

CASE(strict, a_device_that_does_not_start_gives_way_to_the_next) {
    strict_device().create_device = {VK_ERROR_INITIALIZATION_FAILED, 1, 0};
    CHECK_THROWS(Scene(1, 1), KAKAN_ERROR_DRIVER, "did not start");
    strict_device().create_device.times = strict_device().has_twin = 1;
    Scene scene(64, 48, KAKAN_CONTEXT_QUIET);
    World(scene).first_frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_DRIVER), "did not start");
    strict_device().is_subset = true;
    CHECK_THROWS(Scene(1, 1), KAKAN_ERROR_BACKEND_UNAVAILABLE, "only a subset of Vulkan");
}

CASE(strict, kept_pipelines_that_the_driver_refuses_are_made_anew) {
    strict_device().create_cache = {VK_ERROR_OUT_OF_HOST_MEMORY, 2, 0};
    for (int run = 0; run < 2; run++) {
        Scene scene(64, 48, 0, [](auto& context, auto&) { context.cache_folder = "cache"; });
        World(scene).first_frame();
        CHECK_EQ(strict_device().create_cache.count, run);
    }
}

CASE(vulkan, a_shader_that_needs_a_feature_of_the_device_is_refused_by_name) {
    Scene scene(1, 1);
    for (const auto& [value, words] : {std::pair{"gl_PrimitiveID", "gl_PrimitiveID"},
                                       {"gl_SampleID", "by sample"},
                                       {"sqrt(double(at.x))", "double"}}) {
        const kakan::Shader shader = sampling(scene, "sampler2D", text("vec4(", value, ")"));
        scene.context.flush();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_UNSUPPORTED), words);
    }
}
