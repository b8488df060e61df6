// What the cases about culling, lifting and shared buffers have in common.

#ifndef MERGING_HPP
#define MERGING_HPP

#include "harness.hpp"

using Vec4 = std::array<float, 4>;

// Triangles from vertices of two floats. The desc points into both arguments.
inline kakan_mesh_desc flat_mesh_desc(const std::vector<float>& corners,
                                      const std::vector<uint16_t>& indices = {}) {
    static const kakan_attribute position{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = corners.data();
    desc.vertex_count = uint32_t(corners.size() / 2);
    desc.vertex_stride = 2 * sizeof(float);
    desc.indices = indices.empty() ? nullptr : indices.data();
    desc.index_count = uint32_t(indices.size());
    desc.index_format = KAKAN_INDEX_UINT16;
    desc.attributes = &position;
    desc.attribute_count = 1;
    desc.attribute_stride = sizeof position;
    return desc;
}

// The corners of a square of side 1, in the order of `Scene::quad`.
inline std::vector<float> square_at(float x, float y) { return {x, y, x, y + 1, x + 1, y, x + 1, y + 1}; }
inline const std::vector<uint16_t> square_indices{0, 1, 2, 2, 1, 3};

// An instance for each place. With no colours they are white.
template <class Desc>
Desc desc_of_places(const std::vector<Matrix>& places, const std::vector<Vec4>& colors) {
    auto desc = kakan::desc<Desc>();
    desc.count = uint32_t(places.size());
    desc.transforms = places[0].data();
    desc.transform_stride = sizeof(Matrix);
    if (!colors.empty()) {
        desc.values = colors[0].data();
        desc.value_count = 1;
        desc.value_stride = sizeof(Vec4);
    }
    return desc;
}

inline kakan_instances_desc set_desc(kakan_mesh mesh, const std::vector<Matrix>& places,
                                     const std::vector<Vec4>& colors = {}) {
    auto desc = desc_of_places<kakan_instances_desc>(places, colors);
    desc.mesh = mesh;
    return desc;
}

inline void draw_in_bulk(Scene& scene, kakan_visual visual, const std::vector<Matrix>& places,
                         const std::vector<Vec4>& colors = {}) {
    auto desc = desc_of_places<kakan_bulk_desc>(places, colors);
    desc.visual = visual;
    scene.recorder.new_jobs(desc);
}

inline void draw_range(Scene& scene, kakan_visual visual, uint32_t first, uint32_t count,
                       uint32_t base_vertex = 0) {
    auto desc = kakan::desc<kakan_job_desc>();
    desc.visual = visual;
    desc.first = first;
    desc.count = count;
    desc.base_vertex = base_vertex;
    scene.recorder.new_job(desc);
}

// A perspective of a right angle, with these depths in clip space at its two planes. `far` may be infinite.
inline Matrix perspective_between(float near, float far, float near_depth, float far_depth) {
    const float slope = (near_depth - far_depth) / (1 / near - 1 / far);
    return {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, slope / far - far_depth, -1, 0, 0, slope, 0};
}

inline Scene::Tweak with_clip_depth(uint32_t clip_depth) {
    return [=](kakan_context_desc& desc, kakan_surface_desc&) { desc.clip_depth = clip_depth; };
}

// Mesa has multi-draw on Vulkan and on modern GL, but not on GL ES. Only meshes with indices use it.
inline bool has_multi_draw(const Scene& scene) { return scene.merges() && backend <= KAKAN_BACKEND_GL; }

#endif
