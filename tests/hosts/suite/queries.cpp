// What the library, its devices and its resources say of themselves.

#include "harness.hpp"

CASE(null, the_library_gives_its_version) {
    const kakan::Version version = kakan::version();
    CHECK_EQ(text(version.major, ".", version.minor, ".", version.patch), EXPECTED_VERSION);
    CHECK_EQ(kakan_library_get_version(nullptr, nullptr, nullptr), KAKAN_OK);
}

CASE(own, the_devices_of_a_backend_include_the_one_that_draws) {
    std::vector<std::string> names;
    while (const auto device = kakan::device(backend, uint32_t(names.size())))
        names.push_back(device->device_name);
    Scene scene(1, 1);
    CHECK(std::count(names.begin(), names.end(), scene.context.info().device_name) > 0);
    kakan_event first = scene.context.poll().value();
    // Wine offers no layers.
    if (std::string(first.message).find("validation was asked for") != std::string::npos)
        first = scene.context.poll().value();
    CHECK_EQ(first.kind, KAKAN_EVENT_INFO);
    CHECK_HAS(first.message, scene.context.info().device_name);
}

CASE(null, a_surface_gives_its_settings_as_soon_as_they_are_set) {
    Scene scene(30, 20, 0, [](auto&, auto& surface) { surface.flags = KAKAN_SURFACE_STENCIL; });
    kakan::Surface surface = scene.context.surface();
    const auto said = [&] {
        const kakan_surface_info info = surface.info();
        return text(info.width, "x", info.height, " ", info.vsync, " ", info.samples, " ", info.flags);
    };
    CHECK_EQ(said(), "30x20 0 1 1");
    surface.resize(7, 0), surface.set_vsync(KAKAN_VSYNC_OFF);
    CHECK_EQ(said(), "7x0 1 1 1");
    CHECK_THROWS(kakan::Surface(kakan_surface{scene.quad.handle().id}).info(), KAKAN_ERROR_WRONG_KIND,
                 "surface");
}

CASE(null, a_tile_map_gives_its_size_and_origin) {
    Scene scene(1, 1);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = 5, desc.height = 3, desc.origin_x = -2, desc.origin_y = 9;
    const kakan::Tilemap map(scene.context, desc);
    for (int twice = 0; twice < 2; twice++) {
        const kakan_tilemap_info info = kakan::Tilemap(map.handle()).info();
        CHECK(info.width == 5 && info.height == 3 && info.origin_x == -2 && info.origin_y == 9);
    }
}
