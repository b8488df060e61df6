// The crowd: where each figure walks, how its animation is ticked, and its job.

#ifndef CROWD_WALKERS_HPP
#define CROWD_WALKERS_HPP

#include <random>

#include "cast.hpp"
#include "ground.hpp"

class Walkers {
public:
    Walkers(Cast cast, uint32_t count)
        : cast_(std::move(cast)),
          spacing_(0.7f + std::max(cast_.width, cast_.length) * 0.7f),
          radius_(std::min(spacing_ * std::sqrt(float(count)) * 0.9f, 90.0f)) {
        std::minstd_rand random;
        const auto chance = [&] { return float(random() % 1000) / 1000; };
        for (uint32_t index = 0; index < count; index++) {
            Walker& walker = all_.emplace_back();
            walker.model = &cast_.models[index % cast_.models.size()];
            walker.figure = kakan::Figure(*walker.model);
            // As the seeds of a sunflower are spread.
            const float away = radius_ * std::sqrt(float(index) / float(count));
            const float angle = 2.39996f * float(index);
            walker.x = away * std::sin(angle);
            walker.z = away * std::cos(angle);
            walker.heading = full_turn * chance() + 1;
            walker.clock = 20 * chance();
            walker.pace = 0.85f + 0.3f * chance();
            walker.animation.layers[0] = {cast_.walk.value_or(0), chance(), walker.pace, 0, 0};
            walker.animation.layers[1] = {cast_.wave.value_or(0), chance(), 0.8f, 0, 0};
        }
    }

    // The walkers keep to about this many metres from the origin.
    float radius() const { return radius_; }

    void advance(const Ground& ground, float seconds) {
        keep_apart();
        for (Walker& walker : all_) {
            walker.clock += seconds;
            const bool is_waving = cast_.wave && std::fmod(walker.clock, 20.0f) > 16.5f;
            walker.waving = std::clamp(walker.waving + (is_waving ? 3 : -3) * seconds, 0.0f, 1.0f);
            const float stride = 1.35f * walker.pace * (1 - walker.waving) * seconds;

            const float sine = std::sin(walker.heading), cosine = std::cos(walker.heading);
            if (std::hypot(walker.x, walker.z) > radius_) walker.steer(-walker.x, -walker.z, 1.2f);
            walker.heading +=
                stride * (std::exchange(walker.steering, 0.0f) + 0.3f * std::sin(0.7f * walker.clock));
            walker.x += stride * sine;
            walker.z += stride * cosine;

            // A walker starts up a step just before it gets there.
            const float floor = std::max(ground.height(walker.x, walker.z),
                                         ground.height(walker.x + 0.3f * sine, walker.z + 0.3f * cosine));
            walker.y = walker.y == 0 ? floor : floor + (walker.y - floor) * std::exp(-8 * seconds);
            walker.since_tick += seconds;
        }
    }

    // A figure that is far from the eye, or any while the quality is low, is ticked less often.
    void animate(const Vector& eye, float quality) {
        for (Walker& walker : all_) {
            walker.distance = std::hypot(walker.x - eye[0], walker.y - eye[1], walker.z - eye[2]);
            const float rate = std::clamp(quality * 720 / (walker.distance + 1), 10.0f, 60.0f);
            walker.animation.layers[0].weight = cast_.walk ? 1 - walker.waving : 0;
            walker.animation.layers[1].weight = walker.waving;
            if (walker.since_tick * rate > 0.99f)
                walker.model->tick(walker.animation, std::exchange(walker.since_tick, 0.0f),
                                   placement(walker).data());
            // The clips are sampled for the very moment, so a slow tick does not show in them.
            walker.figure.set_pose(walker.animation, walker.since_tick);
        }
    }

    // If time is short, the farthest are drawn at their new places in their old poses.
    void record(kakan::Recorder& recorder) const {
        recorder.set_material(cast_.material);
        auto job = kakan::desc<kakan_job_desc>();
        job.flags = KAKAN_JOB_SKIPPABLE;
        job.quality_drop = 0.4f / float(all_.size());
        for (const Walker& walker : all_) {
            const Matrix transform = placement(walker);
            job.visual = walker.figure;
            job.transform = transform.data();
            job.priority = -int32_t(walker.distance);
            recorder.new_job(job);
        }
    }

    // `disc` has a radius of 1.
    void record_shadows(kakan::Recorder& recorder, kakan_visual disc, const Ground& ground) const {
        for (const Walker& walker : all_)
            recorder.draw(disc, walker
                                    .frame(ground.height(walker.x, walker.z) + 0.02f, 0.65f * cast_.width, 1,
                                           0.6f * cast_.length)
                                    .data());
    }

private:
    struct Walker {
        const kakan::Model* model = nullptr;
        kakan::Figure figure;
        kakan_animation animation{};
        float since_tick = 0, distance = 0;
        float x = 0, y = 0, z = 0;
        float heading = 0;
        float steering = 0;
        float pace = 1;
        // The walker's own time, which decides when it strays and stops.
        float clock = 0;
        // From 0 while walking to 1 while waving.
        float waving = 0;

        // Turns toward a direction, by up to `sharpness` radians a metre.
        void steer(float to_x, float to_z, float sharpness) {
            const float angle = std::remainder(std::atan2(to_x, to_z) - heading, full_turn);
            steering += sharpness * std::clamp(angle, -1.0f, 1.0f);
        }

        Matrix frame(float level, float wide, float high, float deep) const {
            const float sine = std::sin(heading), cosine = std::cos(heading);
            return {wide * cosine, 0, -wide * sine,  0, 0, high,  0, 0,
                    deep * sine,   0, deep * cosine, 0, x, level, z, 1};
        }
    };

    Matrix placement(const Walker& walker) const {
        Matrix matrix = walker.frame(walker.y, cast_.scale, cast_.scale, cast_.scale);
        for (size_t at = 0; at < 12; at++) matrix[12 + at % 4] -= matrix[at] * cast_.foot[at / 4];
        return matrix;
    }

    // In order of X, a walker's neighbours are among the next few.
    void keep_apart() {
        std::vector<Walker*> sorted;
        for (Walker& walker : all_) sorted.push_back(&walker);
        std::stable_sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->x < b->x; });
        for (auto a = sorted.begin(); a != sorted.end(); ++a)
            for (auto b = a + 1; b != sorted.end() && (*b)->x - (*a)->x < spacing_; ++b) {
                const float x = (*b)->x - (*a)->x, z = (*b)->z - (*a)->z;
                if (x * x + z * z < spacing_ * spacing_) {
                    (*a)->steer(-x, -z, 2.5f / spacing_);
                    (*b)->steer(x, z, 2.5f / spacing_);
                }
            }
    }

    Cast cast_;
    // How near two walkers come before they turn away.
    float spacing_;
    float radius_;
    std::vector<Walker> all_;
};

#endif
