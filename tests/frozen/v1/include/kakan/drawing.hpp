// Meshes, sets of instances and shaders. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_DRAWING_HPP
#define KAKAN_DRAWING_HPP

#include "core.hpp"

namespace kakan {

class Mesh : public detail::Resource<kakan_mesh> {
public:
    Mesh() = default;
    Mesh(kakan_context context, const kakan_mesh_desc& desc)
        : Resource(detail::get(kakan_mesh{}, kakan_mesh_create, context, &desc), kakan_mesh_destroy) {}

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

} // namespace kakan

#endif // KAKAN_DRAWING_HPP
