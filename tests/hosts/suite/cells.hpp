// What the cases about worlds share.

#ifndef CELLS_HPP
#define CELLS_HPP

#include "texturing.hpp"

inline kakan_residency rings(std::initializer_list<uint32_t> radii) {
    auto desc = kakan::desc<kakan_residency>();
    desc.ring_count = uint32_t(radii.size());
    std::copy(radii.begin(), radii.end(), desc.radii);
    return desc;
}

inline kakan_world_desc world_desc(float cell_size, const kakan_residency& residency, int64_t columns = 0,
                                   int64_t rows = 0) {
    auto desc = kakan::desc<kakan_world_desc>();
    desc.cell_size = cell_size, desc.residency = &residency, desc.wrap_columns = columns,
    desc.wrap_rows = rows;
    return desc;
}

inline kakan_cell_desc cell_desc(uint32_t answer = KAKAN_ANSWER_LOADED) {
    auto desc = kakan::desc<kakan_cell_desc>();
    return desc.answer = answer, desc;
}

// Floats, from `height` at X and Z between 0 and 1.
inline kakan::Image heights_of(int samples, const std::function<double(double, double)>& height) {
    std::vector<float> values;
    for (int z = 0; z < samples; z++)
        for (int x = 0; x < samples; x++)
            values.push_back(float(height(x / (samples - 1.0), z / (samples - 1.0))));
    kakan::Image image;
    image.info.width = image.info.height = uint32_t(samples), image.info.format = KAKAN_FORMAT_R32F;
    image.pixels = bytes_of(values);
    return image;
}

inline bool answer_with(const kakan_cell_request& request, const kakan::Image& heights,
                        kakan_cell_desc desc = cell_desc()) {
    const kakan_image image = heights.whole();
    return desc.heights = &image, kakan::answer(request, desc);
}

// Hills that repeat after 7 columns and 5 rows, counted from `home`, with 16 quads a side at most.
inline bool answer_hills(const kakan_cell_request& request, kakan_cell home = {},
                         kakan_cell_desc desc = cell_desc()) {
    const auto within = [](int64_t at, int64_t from, int period) {
        return (int64_t(uint64_t(at) - uint64_t(from)) % period + period) % period;
    };
    const int64_t column = within(request.cell.column, home.column, 7),
                  row = within(request.cell.row, home.row, 5);
    const auto height = [&](double x, double z) {
        x = (column + x) * 2 * M_PI / 7, z = (row + z) * 2 * M_PI / 5;
        return 2 * std::sin(3 * x + z) + std::sin(11 * x) * std::cos(9 * z);
    };
    return answer_with(request, heights_of((16 >> request.lod) + 1, height), desc);
}

using Loader = std::function<void(const kakan_cell_request&)>;

// Answers each request on this thread, and has the cells become resident. Gives how many there were.
inline int serve(
    kakan::World& world, const Loader& load = [](auto& request) { answer_hills(request); }) {
    int count = 0;
    for (int last = -1; std::exchange(last, count) != count; world.progress(1))
        for (; const auto request = world.take_request(); count++) load(*request);
    return count;
}

inline kakan_loader_desc callback_desc(Loader& load, uint32_t threads = 1) {
    auto desc = kakan::desc<kakan_loader_desc>();
    desc.callback = [](const kakan_cell_request* request, void* user) {
        (*static_cast<Loader*>(user))(*request);
    };
    desc.user = &load, desc.threads = threads;
    return desc;
}

// Records the world over magenta, from an observer's place.
inline void view(Scene& scene, const kakan::World& world, const kakan_place& eye, float yaw, float pitch,
                 uint32_t observer = 0) {
    scene.target(magenta);
    scene.recorder.set_camera(look({float(eye.x), float(eye.y), float(eye.z)}, yaw, pitch).data(),
                              perspective(0.5f, 0.5f, 500).data());
    scene.recorder.set_cull(KAKAN_CULL_BACK);
    scene.recorder.new_job(job_desc(world, observer, 0));
}

// The events of one kind that are waiting. It drops the others.
inline std::vector<kakan_event> take_events(Scene& scene, uint32_t kind) {
    std::vector<kakan_event> events;
    while (const auto event = scene.context.poll())
        if (event->kind == kind) events.push_back(*event);
    return events;
}

#endif
