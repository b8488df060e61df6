// Endless mountains and forests, made cell by cell, and saved as world.png. See docs/guides/world.md.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <kakan.hpp>

const float cell_size = 160;

// Ridges upon smaller ridges, with lakes at a height of 0.
float height_at(double x, double z) {
    double height = -105, size = 200;
    x /= 420;
    z /= 420;
    for (int octave = 0; octave < 6; octave++) {
        height += size * (1 - std::abs(std::sin(x + std::sin(z)) + std::cos(z)) * 0.7);
        const double turned = 1.6 * x - 1.2 * z;
        z = 1.2 * x + 1.6 * z;
        x = turned;
        size *= 0.42;
    }
    return float(std::max(height, 0.0));
}

// kakan calls this on its own threads, for each cell that it needs.
void load_cell(const kakan_cell_request* request, void* pine) {
    const double left = double(request->cell.column) * cell_size, top = double(request->cell.row) * cell_size;
    const uint32_t quads = 32 >> request->lod;
    std::vector<float> heights;
    for (uint32_t row = 0; row <= quads; row++)
        for (uint32_t column = 0; column <= quads; column++)
            heights.push_back(height_at(left + column * cell_size / quads, top + row * cell_size / quads));
    auto image = kakan::desc<kakan_image>();
    image.width = image.height = quads + 1;
    image.format = KAKAN_FORMAT_R32F;
    image.pixels = heights.data();
    image.pixels_size = heights.size() * sizeof(float);

    std::vector<kakan::Matrix> places; // From the cell's corner.
    for (int i = 0; i < 60; i++) {
        const float x = float(i * i * 37 % 157), z = float((i * i * i * 11 + i * 71) % 151);
        const float y = height_at(left + x, top + z);
        if (y > 3 && y < 80) places.push_back(kakan::placement({x, y, z}, 0, float(3 + i % 3)));
    }
    auto forest = kakan::desc<kakan_instances_desc>();
    forest.model = *static_cast<kakan::Model*>(pine);
    forest.count = uint32_t(places.size());
    forest.transforms = places.empty() ? nullptr : places[0].data();
    kakan_props props{};
    props.instances = &forest;

    auto cell = kakan::desc<kakan_cell_desc>();
    cell.heights = &image;
    cell.props = &props;
    cell.props_count = 1;
    cell.props_stride = sizeof props;
    kakan_cell_answer(request, &cell); // The C call throws nothing. A mistake fails the cell, with an event.
}

int main() try {
    kakan::Context context(720, 480, 4);
    kakan::Recorder recorder(context);
    kakan::Model pine(context, "models/pine.glb");

    // Grass, and over it rock, snow and water. Each has a colour, and a rule for what it covers.
    const kakan_terrain_layer layers[] = {
        {{}, {}, {0.42f, 0.58f, 0.26f}, 0, KAKAN_COVER_PAINTED, 0, 0, 0},
        {{}, {}, {0.47f, 0.44f, 0.42f}, 0, KAKAN_COVER_STEEP, 0.8f, 0.3f, 0},
        {{}, {}, {0.95f, 0.96f, 1.0f}, 0, KAKAN_COVER_ABOVE, 150, 25, 0},
        {{}, {}, {0.2f, 0.45f, 0.65f}, 0, KAKAN_COVER_BELOW, 0.5f, 0.5f, 0}};
    auto look = kakan::desc<kakan_world_look>();
    look.layers = layers;
    look.layer_count = 4;
    look.layer_stride = sizeof layers[0];
    kakan::set(look.fog_color, {0.72f, 0.82f, 0.93f});
    look.fog_start = 2 * cell_size;
    look.fog_end = 9 * cell_size; // Within the last ring, so that no edge shows.

    auto residency = kakan::desc<kakan_residency>();
    residency.ring_count = 2;
    residency.radii[0] = 4; // Cells up to 4 away have a `lod` of 0,
    residency.radii[1] = 9; // and those up to 9 away of 1.
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.callback = load_cell;
    loader.user = &pine;
    loader.threads = 2;
    auto desc = kakan::desc<kakan_world_desc>();
    desc.cell_size = cell_size;
    desc.residency = &residency;
    desc.loader = &loader;
    desc.look = &look;
    kakan::World world(context, desc);

    // A million cells from the middle, where a float could no longer tell one tree from the next.
    kakan_place player = world.observe({{1000000, 48}, 80, 110, 80});
    world.progress(KAKAN_WAIT_FOREVER); // A loading screen. From here on, nothing waits for a cell.

    // One frame. A game does this in its loop.
    player.z -= 0.5;
    player = world.observe(player);
    const auto [x, y, z] = world.to_local(player);
    recorder.new_target(kakan::cleared({0.72f, 0.82f, 0.93f, 1}));
    recorder.set_camera(kakan::look_at({x, y, z}, {x, y - 0.12f, z - 1}),
                        kakan::perspective(0.8, 720.0 / 480, 1, 2000));
    recorder.draw(world);
    context.show(recorder);

    context.surface().save_png("world.png");
    std::cout << world.progress().resident_cells << " cells are resident\nWrote world.png\n";
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
