// A terraced island of voxels, which can be dug into and built on. Its middle is at the origin.

#ifndef CROWD_GROUND_HPP
#define CROWD_GROUND_HPP

#include <kakan.hpp>

#include "camera.hpp"

class Ground {
public:
    // In metres.
    static constexpr float voxel = 0.3f;

    // No tree grows within `clearing` metres of the middle.
    Ground(kakan_context context, float clearing)
        : half_(16 * int(std::ceil((clearing + 9) / voxel / 16))), heights_(size_t(4 * half_ * half_)) {
        const uint8_t colors[][4] = {{},
                                     {230, 210, 156, 255},
                                     {150, 112, 80, 255},
                                     {122, 174, 84, 255},
                                     {142, 188, 92, 255},
                                     {176, 176, 184, 255},
                                     {110, 78, 54, 255},
                                     {62, 132, 76, 255}};
        auto desc = kakan::desc<kakan_voxels_desc>();
        desc.colors = colors[0];
        desc.color_count = uint32_t(std::size(colors));
        desc.debug_label = "ground";
        voxels_ = kakan::Voxels(context, desc);
        for (int z = -half_; z < half_; z++)
            for (int x = -half_; x < half_; x++) {
                const int top = natural_height(float(x) * voxel, float(z) * voxel);
                set_height(x, z, top - 1, earth);
                set_height(x, z, top, top < 3 ? sand : top % 2 ? grass : meadow);
            }
        // The trees stand behind the crowd, as the camera first sees it.
        for (float angle = -1.3f; angle < 2.2f; angle += 3.4f / (clearing + 3)) {
            const float away = (clearing + 3.2f + 1.2f * std::sin(9 * angle)) / voxel;
            plant_tree(int(-away * std::sin(angle)), int(-away * std::cos(angle)));
        }
    }

    float radius() const { return float(half_) * voxel; }

    float height(float x, float z) const {
        const int column = to_voxels(x), row = to_voxels(z);
        return contains(column, row) ? float(heights_[index(column, row)]) * voxel : 0;
    }

    // Where a ray meets the land. `step` is how far the ray advances at a time.
    std::optional<Vector> pick(Vector at, const Vector& step) const {
        for (int count = 0; count < 20000 && at[1] > 0; count++) {
            if (at[1] < height(at[0], at[2])) return at;
            for (size_t axis = 0; axis < 3; axis++) at[axis] += step[axis];
        }
        return std::nullopt;
    }

    // Builds a stepped mound of stone, or with a `sign` of -1 digs a pit.
    void reshape(float x, float z, int sign) {
        for (int down = -4; down <= 4; down++)
            for (int across = -4; across <= 4; across++) {
                const int column = to_voxels(x) + across;
                const int row = to_voxels(z) + down;
                const int change = std::max(std::abs(across), std::abs(down)) > 2 ? sign : 2 * sign;
                if (!contains(column, row) || heights_[index(column, row)] == 0) continue;
                set_height(column, row, std::clamp(heights_[index(column, row)] + change, 1, 48), stone);
            }
    }

    // Chunks that have changed are meshed when there is time, and look as they did until then.
    void record(kakan::Recorder& recorder) {
        auto material = kakan::desc<kakan_material>();
        material.roughness = 0.9f;
        recorder.set_material(material);
        const Matrix to_metres = scale_and_move({voxel, voxel, voxel});
        auto job = kakan::desc<kakan_job_desc>();
        job.visual = voxels_;
        job.transform = to_metres.data();
        // The first frame has no old meshes to fall back on.
        job.flags = std::exchange(was_drawn_, true) ? KAKAN_JOB_SKIPPABLE : 0;
        // Higher than any figure's priority, since the player is waiting to see an edit.
        job.priority = 1;
        job.quality_drop = 0.02f;
        recorder.new_job(job);
    }

private:
    enum Kind : uint8_t { air, sand, earth, grass, meadow, stone, bark, leaves };

    static int to_voxels(float metres) { return int(std::floor(metres / voxel)); }
    bool contains(int x, int z) const { return std::min(x, z) >= -half_ && std::max(x, z) < half_; }
    size_t index(int x, int z) const { return size_t((z + half_) * 2 * half_ + x + half_); }

    int natural_height(float x, float z) const {
        const float hills = 6.2f + 2.2f * std::sin(0.27f * x + 2.6f) * std::cos(0.23f * z + 1.2f) +
                            1.1f * std::sin(0.19f * x - 0.41f * z - 0.6f);
        const float inland = radius() - std::hypot(x, z) - 1 + std::sin(0.4f * x) * std::sin(0.5f * z);
        return std::max(int(std::min(hills, 1.3f * inland)), 0);
    }

    // Raises or lowers a column. New voxels are of this `kind`.
    void set_height(int x, int z, int top, Kind kind) {
        if (top < 0) return;
        const int old = std::exchange(heights_[index(x, z)], top);
        const auto count = uint32_t(std::abs(top - old));
        if (count > 0)
            voxels_.write({x, std::min(old, top), z, 1, count, 1},
                          std::vector<uint8_t>(count, top > old ? kind : air));
    }

    void plant_tree(int x, int z) {
        const int foot = heights_[index(x, z)];
        const int crown = foot + 4 + (x & 1);
        voxels_.write({x, foot, z, 1, 6, 1}, std::vector<uint8_t>(6, bark));
        for (int tier = 0; tier < 4; tier++) {
            const auto side = uint32_t(7 - 2 * tier);
            voxels_.write({x - 3 + tier, crown + 2 * tier, z - 3 + tier, side, 2, side},
                          std::vector<uint8_t>(2 * side * side, leaves));
        }
    }

    // These two are in voxels.
    int half_;
    std::vector<int> heights_;
    kakan::Voxels voxels_;
    bool was_drawn_ = false;
};

#endif
