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

    kakan_model_info info() const {
        return detail::get(desc<kakan_model_info>(), kakan_model_get_info, handle_);
    }
    std::optional<kakan_clip_info> clip(uint32_t index) const {
        return detail::find(desc<kakan_clip_info>(), kakan_model_get_clip, handle_, index);
    }
    std::optional<uint32_t> find_bone(const char* name) const {
        return detail::find(uint32_t{}, kakan_model_find_bone, handle_, name);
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
    std::vector<uint8_t> read(const kakan_voxel_box& area) const {
        std::vector<uint8_t> kinds(size_t(area.width) * area.height * area.depth);
        return check(kakan_voxels_read(handle_, &area, kinds.data(), kinds.size())), kinds;
    }
};

} // namespace kakan

#endif // KAKAN_MODELS_HPP
