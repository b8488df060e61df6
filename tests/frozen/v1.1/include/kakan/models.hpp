// Animated models, their figures, and voxels. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_MODELS_HPP
#define KAKAN_MODELS_HPP

#include <array>

#include "core.hpp"

namespace kakan {

class Model : public detail::Resource<kakan_model> {
public:
    Model() = default;
    Model(kakan_context context, const kakan_model_desc& desc)
        : Resource(detail::get(kakan_model{}, kakan_model_create, context, &desc), kakan_model_destroy) {}
    // From a glTF file.
    Model(kakan_context context, const char* path) {
        auto file = desc<kakan_model_desc>();
        file.path = path;
        *this = Model(context, file);
    }

    kakan_model_info info() const {
        return detail::get(desc<kakan_model_info>(), kakan_model_get_info, handle_);
    }
    std::optional<kakan_clip_info> clip(uint32_t index) const {
        return detail::find(desc<kakan_clip_info>(), kakan_model_get_clip, handle_, index);
    }
    std::optional<uint32_t> find_bone(const char* name) const {
        return detail::find(uint32_t{}, kakan_model_find_bone, handle_, name);
    }
    // `kind` is a KAKAN_MODEL_ITEM_ constant, here and in the next three.
    uint32_t count(uint32_t kind) const { return detail::get(uint32_t{}, kakan_model_count, handle_, kind); }
    std::optional<uint32_t> find(uint32_t kind, const char* name, uint32_t first = 0) const {
        return detail::find(uint32_t{}, kakan_model_find, handle_, kind, name, first);
    }
    std::optional<std::string> name(uint32_t kind, uint32_t index) const {
        return detail::text(kakan_model_get_name, handle_, kind, index);
    }
    std::optional<std::string> extras(uint32_t kind, uint32_t index) const {
        return detail::text(kakan_model_get_extras, handle_, kind, index);
    }
    std::optional<kakan_model_node> node(uint32_t index) const {
        return detail::find(desc<kakan_model_node>(), kakan_model_get_node, handle_, index);
    }
    std::optional<kakan_pbr> material(uint32_t index) const {
        return detail::find(desc<kakan_pbr>(), kakan_model_get_material, handle_, index);
    }
    std::optional<kakan_model_camera> camera(uint32_t index) const {
        return detail::find(desc<kakan_model_camera>(), kakan_model_get_camera, handle_, index);
    }
    std::optional<kakan_model_light> light(uint32_t index) const {
        return detail::find(desc<kakan_model_light>(), kakan_model_get_light, handle_, index);
    }
    // Nine floats for each triangle of one node's mesh, or of the whole model.
    std::vector<float> triangles(int32_t node = -1) const {
        uint32_t count = detail::get(uint32_t{}, kakan_model_get_triangles, handle_, node, nullptr, 0);
        std::vector<float> corners(size_t{9} * count);
        return check(kakan_model_get_triangles(handle_, node, corners.data(), count, &count)), corners;
    }
    void tick(kakan_animation& animation, float seconds, const float* placement = nullptr) const {
        check(kakan_animation_tick(handle_, &animation, seconds, placement));
    }
    std::array<float, 16> bone(const kakan_animation& animation, uint32_t index, float ahead = 0) const {
        std::array<float, 16> matrix{};
        return check(kakan_animation_get_bone(handle_, &animation, ahead, index, matrix.data())), matrix;
    }
};

class Figure : public detail::Resource<kakan_figure> {
public:
    Figure() = default;
    explicit Figure(kakan_model model)
        : Resource(detail::get(kakan_figure{}, kakan_figure_create, model), kakan_figure_destroy) {}

    void set_pose(const kakan_animation& animation, float ahead = 0) {
        check(kakan_figure_set_pose(handle_, &animation, ahead));
    }
    void set_visible(uint32_t node, bool is_visible) {
        check(kakan_figure_set_visible(handle_, node, is_visible));
    }
    void set_material(uint32_t index, const kakan_pbr* material) {
        check(kakan_figure_set_material(handle_, index, material));
    }
    void set_morph(uint32_t morph, std::optional<float> weight) {
        check(kakan_figure_set_morph(handle_, morph, weight ? &*weight : nullptr));
    }
    void set_bone(uint32_t index, const float* translation, const float* rotation, const float* scale) {
        check(kakan_figure_set_bone(handle_, index, translation, rotation, scale));
    }
    std::array<float, 16> bone(uint32_t index) const {
        std::array<float, 16> matrix{};
        return check(kakan_figure_get_bone(handle_, index, matrix.data())), matrix;
    }
};

class Voxels : public detail::Resource<kakan_voxels> {
public:
    Voxels() = default;
    Voxels(kakan_context context, const kakan_voxels_desc& desc)
        : Resource(detail::get(kakan_voxels{}, kakan_voxels_create, context, &desc), kakan_voxels_destroy) {}
    // Refers to those of a cell without owning them.
    explicit Voxels(kakan_voxels voxels) : Resource(voxels, nullptr) {}

    void write(const kakan_voxel_box& area, const std::vector<uint8_t>& kinds) {
        check(kakan_voxels_write(handle_, &area, kinds.data(), kinds.size()));
    }
    std::optional<kakan_hit> cast(const kakan_ray& ray) const {
        return detail::find(desc<kakan_hit>(), kakan_voxels_cast_ray, handle_, &ray);
    }
    std::vector<uint8_t> read(const kakan_voxel_box& area) const {
        std::vector<uint8_t> kinds(size_t(area.width) * area.height * area.depth);
        return check(kakan_voxels_read(handle_, &area, kinds.data(), kinds.size())), kinds;
    }
};

} // namespace kakan

#endif // KAKAN_MODELS_HPP
