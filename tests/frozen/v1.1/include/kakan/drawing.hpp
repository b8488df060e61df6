// Meshes, sets of instances, shaders, buffers and queries. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_DRAWING_HPP
#define KAKAN_DRAWING_HPP

#include "core.hpp"

namespace kakan {

class Mesh : public detail::Resource<kakan_mesh> {
public:
    Mesh() = default;
    Mesh(kakan_context context, const kakan_mesh_desc& desc)
        : Resource(detail::get(kakan_mesh{}, kakan_mesh_create, context, &desc), kakan_mesh_destroy) {}
    // Triangles that have only positions.
    static Mesh triangles(kakan_context context, const std::vector<std::array<float, 3>>& corners) {
        const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
        auto shape = desc<kakan_mesh_desc>();
        shape.vertices = corners.data();
        shape.vertex_count = static_cast<uint32_t>(corners.size());
        shape.vertex_stride = sizeof corners[0];
        shape.attributes = &position;
        shape.attribute_count = 1;
        shape.attribute_stride = sizeof position;
        return {context, shape};
    }

    void replace(const kakan_mesh_desc& desc) { check(kakan_mesh_replace(handle_, &desc)); }
    void write_vertices(uint32_t first, uint32_t count, const void* vertices, size_t size) {
        check(kakan_mesh_write_vertices(handle_, first, count, vertices, size));
    }
    void write_indices(uint32_t first, uint32_t count, const void* indices, size_t size) {
        check(kakan_mesh_write_indices(handle_, first, count, indices, size));
    }
};

class Instances : public detail::Resource<kakan_instances> {
public:
    Instances() = default;
    Instances(kakan_context context, const kakan_instances_desc& desc)
        : Resource(detail::get(kakan_instances{}, kakan_instances_create, context, &desc),
                   kakan_instances_destroy) {}

    void write(uint32_t first, const kakan_instances_desc& desc) {
        check(kakan_instances_write(handle_, first, &desc));
    }
};

class Shader : public detail::Resource<kakan_shader> {
public:
    Shader() = default;
    Shader(kakan_context context, const kakan_shader_desc& desc)
        : Resource(detail::get(kakan_shader{}, kakan_shader_create, context, &desc), kakan_shader_destroy) {}

    void replace(const kakan_shader_desc& desc) { check(kakan_shader_replace(handle_, &desc)); }
    std::vector<kakan_shader_variable> variables() const {
        return detail::list<kakan_shader_variable>(kakan_shader_get_variable, handle_);
    }
};

class Buffer : public detail::Resource<kakan_buffer> {
public:
    Buffer() = default;
    Buffer(kakan_context context, const kakan_buffer_desc& desc)
        : Resource(detail::get(kakan_buffer{}, kakan_buffer_create, context, &desc), kakan_buffer_destroy) {}

    void write(uint32_t offset, const void* data, size_t size) {
        check(kakan_buffer_write(handle_, offset, data, size));
    }
    void read(uint32_t offset, void* data, size_t size) const {
        check(kakan_buffer_read(handle_, offset, data, size));
    }
};

class Query : public detail::Resource<kakan_query> {
public:
    Query() = default;
    explicit Query(kakan_context context, const char* label = nullptr)
        : Resource(detail::get(kakan_query{}, kakan_query_create, context, label), kakan_query_destroy) {}

    // Nothing until the first result has come.
    std::optional<kakan_query_result> get() const {
        return detail::find(desc<kakan_query_result>(), kakan_query_get, handle_);
    }
};

} // namespace kakan

#endif // KAKAN_DRAWING_HPP
