// A thin C++17 wrapper of kakan.h, which documents every call. Objects destroy their handles,
// convert to them where the C API wants one, and throw kakan::Error when a call fails.
// Licence: MIT OR Apache-2.0.

#ifndef KAKAN_HPP
#define KAKAN_HPP

#include <kakan.h>

#include <array>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace kakan {

class Error : public std::runtime_error {
public:
    explicit Error(kakan_status status) : std::runtime_error(kakan_error_message()), status_(status) {}
    kakan_status status() const { return status_; }
    const char* name() const { return kakan_status_name(status_); }

private:
    kakan_status status_;
};

inline void check(kakan_status status) {
    if (status != KAKAN_OK) throw Error(status);
}

// A descriptor of defaults, with its struct_size set.
template <class Desc>
Desc desc() {
    Desc result{};
    result.struct_size = sizeof(Desc);
    return result;
}

struct Blob {
    uint32_t reduced;
    uint32_t pattern;
};

inline Blob mask_reduce(uint32_t connected) {
    Blob blob{};
    check(kakan_mask_reduce(connected, &blob.reduced, &blob.pattern));
    return blob;
}

namespace detail {

// Calls a function whose last argument is where its result goes.
template <class Result, class Function, class... Args>
Result get(Result result, Function function, Args... args) {
    check(function(args..., &result));
    return result;
}

// False for a status that is routine, such as KAKAN_EMPTY.
inline bool unless(kakan_status routine, kakan_status status) {
    if (status != routine) check(status);
    return status != routine;
}

// It may outlive its context: a handle is then only stale.
template <class Handle>
class Owner {
public:
    Owner(Owner&& other) noexcept : handle_(other.release()), destroy_(other.destroy_) {}
    Owner& operator=(Owner&& other) noexcept {
        Owner old(std::move(other));
        std::swap(handle_, old.handle_);
        std::swap(destroy_, old.destroy_);
        return *this;
    }
    ~Owner() {
        if (handle_.id != 0 && destroy_) destroy_(handle_);
    }

    operator Handle() const { return handle_; }
    Handle handle() const { return handle_; }
    // Gives up the handle without destroying it.
    Handle release() { return std::exchange(handle_, Handle{}); }

protected:
    using Destroy = kakan_status (*)(Handle);
    Owner() = default;
    Owner(Handle handle, Destroy destroy) : handle_(handle), destroy_(destroy) {}

    Handle handle_{};

private:
    Destroy destroy_ = nullptr;
};

template <class Handle>
class Resource : public Owner<Handle> {
public:
    operator kakan_visual() const { return KAKAN_VISUAL(this->handle_); }
    uint32_t state() const { return get(uint32_t{}, kakan_visual_get_state, KAKAN_VISUAL(this->handle_)); }
    // Throws why the resource failed, if it has.
    void check_state() const { check(kakan_visual_check(*this)); }
    void set_patience(uint32_t frames) { check(kakan_visual_set_patience(*this, frames)); }

protected:
    using Owner<Handle>::Owner;
};

} // namespace detail

// One picture of a texture.
struct Level {
    uint32_t mip = 0;
    uint32_t layer = 0;
};

// Pictures in memory. The `pixels` and `pixels_size` of `info` do not count.
struct Image {
    kakan_image info = desc<kakan_image>();
    std::vector<uint8_t> pixels;

    static Image read(const kakan_image_file_desc& file) { return from(kakan_image_read, &file); }
    Image converted(uint32_t format) const {
        const kakan_image all = whole();
        return from(kakan_image_convert, &all, format);
    }
    void write(const char* path) const {
        const kakan_image all = whole();
        check(kakan_image_write(&all, path));
    }

    kakan_image whole() const {
        kakan_image all = info;
        all.pixels = const_cast<uint8_t*>(pixels.data());
        all.pixels_size = pixels.size();
        return all;
    }
    // Calls a function whose last argument is an image: for the size, and then for the pixels.
    template <class Function, class... Args>
    static Image from(Function function, Args... args) {
        Image image;
        image.pixels.resize(detail::get(image.info, function, args...).pixels_size);
        image.info = detail::get(image.whole(), function, args...);
        return image;
    }
};

class Readback : public detail::Resource<kakan_readback> {
public:
    Readback() = default;
    explicit Readback(kakan_visual visual, Level level = {})
        : Resource(detail::get(kakan_readback{}, kakan_readback_start, visual, level.mip, level.layer),
                   kakan_readback_destroy) {}

    // Nothing until it has arrived.
    std::optional<Image> get() const {
        if (state() == KAKAN_RESOURCE_PENDING) return std::nullopt;
        return Image::from(kakan_readback_get, handle_);
    }
};

class Surface : public detail::Resource<kakan_surface> {
public:
    Surface() = default;
    Surface(kakan_context context, const kakan_surface_desc& desc)
        : Resource(detail::get(kakan_surface{}, kakan_surface_create, context, &desc),
                   kakan_surface_destroy) {}
    // Refers to a surface without owning it.
    explicit Surface(kakan_surface surface) : Resource(surface, nullptr) {}

    void resize(uint32_t width, uint32_t height) { check(kakan_surface_resize(handle_, width, height)); }
    void set_vsync(uint32_t vsync) { check(kakan_surface_set_vsync(handle_, vsync)); }
    void read(void* pixels, size_t size, uint32_t row_pitch = 0) const {
        check(kakan_surface_read(handle_, pixels, size, row_pitch));
    }
    void save_png(const char* path) const { check(kakan_visual_save_png(*this, path)); }
};

class Texture : public detail::Resource<kakan_texture> {
public:
    Texture() = default;
    Texture(kakan_context context, const kakan_texture_desc& desc)
        : Resource(detail::get(kakan_texture{}, kakan_texture_create, context, &desc),
                   kakan_texture_destroy) {}
    Texture(kakan_context context, const kakan_image_file_desc& desc)
        : Texture(detail::get(kakan_texture{}, kakan_texture_load, context, &desc)) {}
    static Texture borrow(kakan_context context, const kakan_native_texture_desc& desc) {
        return Texture(detail::get(kakan_texture{}, kakan_texture_import, context, &desc));
    }

    uint32_t gl_name() const { return detail::get(uint32_t{}, kakan_texture_get_gl_name, handle_); }
    kakan_image info() const { return detail::get(desc<kakan_image>(), kakan_texture_get_info, handle_); }
    void write(const kakan_rect* area, const void* pixels, size_t size, uint32_t row_pitch = 0,
               Level level = {}) {
        check(kakan_texture_write(handle_, level.mip, level.layer, area, pixels, size, row_pitch));
    }
    void read(void* pixels, size_t size, uint32_t row_pitch = 0, Level level = {}) const {
        check(kakan_texture_read(handle_, level.mip, level.layer, pixels, size, row_pitch));
    }
    void save_png(const char* path) const { check(kakan_visual_save_png(*this, path)); }

private:
    explicit Texture(kakan_texture texture) : Resource(texture, kakan_texture_destroy) {}
};

class Mesh : public detail::Resource<kakan_mesh> {
public:
    Mesh() = default;
    Mesh(kakan_context context, const kakan_mesh_desc& desc)
        : Resource(detail::get(kakan_mesh{}, kakan_mesh_create, context, &desc), kakan_mesh_destroy) {}

    void replace(const kakan_mesh_desc& desc) { check(kakan_mesh_replace(handle_, &desc)); }
    void write_vertices(uint32_t first, uint32_t count, const void* vertices) {
        check(kakan_mesh_write_vertices(handle_, first, count, vertices));
    }
    void write_indices(uint32_t first, uint32_t count, const void* indices) {
        check(kakan_mesh_write_indices(handle_, first, count, indices));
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
        std::vector<kakan_shader_variable> all;
        auto next = desc<kakan_shader_variable>();
        while (detail::unless(KAKAN_EMPTY,
                              kakan_shader_get_variable(handle_, static_cast<uint32_t>(all.size()), &next)))
            all.push_back(next);
        return all;
    }
};

class Tilemap : public detail::Resource<kakan_tilemap> {
public:
    Tilemap() = default;
    Tilemap(kakan_context context, const kakan_tilemap_desc& desc)
        : Resource(detail::get(kakan_tilemap{}, kakan_tilemap_create, context, &desc),
                   kakan_tilemap_destroy) {}
    Tilemap(kakan_context context, const kakan_tiled_desc& desc)
        : Resource(detail::get(kakan_tilemap{}, kakan_tilemap_import, context, &desc),
                   kakan_tilemap_destroy) {}

    kakan_tilemap_info info() const {
        return detail::get(desc<kakan_tilemap_info>(), kakan_tilemap_get_info, handle_);
    }
    void set_style(const kakan_tile_style& style) { check(kakan_tilemap_set_style(handle_, &style)); }
    void set_tile(int32_t x, int32_t y, uint32_t kind) { check(kakan_tilemap_set_tile(handle_, x, y, kind)); }
    void write(const kakan_rect& area, const uint32_t* kinds) {
        check(kakan_tilemap_write(handle_, &area, kinds));
    }
    void read(const kakan_rect* area, uint32_t* kinds, uint8_t* connected, uint8_t* walls,
              size_t capacity) const {
        check(kakan_tilemap_read(handle_, area, kinds, connected, walls, capacity));
    }
    void link(uint32_t side, kakan_tilemap other) { check(kakan_tilemap_link(handle_, side, other)); }
};

// Each is false if the request is no longer wanted, which does no harm.
inline bool is_wanted(const kakan_cell_request& request) {
    return detail::unless(KAKAN_EMPTY, kakan_cell_check_request(&request));
}
inline bool answer(const kakan_cell_request& request, const kakan_cell_desc& cell) {
    return detail::unless(KAKAN_EMPTY, kakan_cell_answer(&request, &cell));
}

class World : public detail::Resource<kakan_world> {
public:
    World() = default;
    World(kakan_context context, const kakan_world_desc& desc)
        : Resource(detail::get(kakan_world{}, kakan_world_create, context, &desc), kakan_world_destroy) {}

    void set_residency(const kakan_residency& residency) {
        check(kakan_world_set_residency(handle_, &residency));
    }
    void set_look(const kakan_world_look& look) { check(kakan_world_set_look(handle_, &look)); }
    void set_loader(const kakan_loader_desc* loader) { check(kakan_world_set_loader(handle_, loader)); }

    // Gives the place as it is rebased.
    kakan_place observe(kakan_place place, const float* velocity = nullptr, uint32_t observer = 0) {
        return check(kakan_world_observe(handle_, observer, &place, velocity)), place;
    }
    void remove_observer(uint32_t observer) {
        check(kakan_world_observe(handle_, observer, nullptr, nullptr));
    }
    void prefetch(std::optional<kakan_place> place) {
        check(kakan_world_prefetch(handle_, place ? &*place : nullptr));
    }
    kakan_world_progress progress(uint32_t timeout_ms = 0, std::optional<kakan_place> place = {}) const {
        return detail::get(desc<kakan_world_progress>(), kakan_world_get_progress, handle_,
                           place ? &*place : nullptr, timeout_ms);
    }
    std::optional<float> height(const kakan_place& place, float* normal = nullptr) const {
        float y = 0;
        return detail::unless(KAKAN_EMPTY, kakan_world_get_height(handle_, &place, &y, normal))
                   ? std::optional(y)
                   : std::nullopt;
    }

    kakan_place rebased(const kakan_place& place) const {
        return detail::get(place, kakan_world_rebase, handle_);
    }
    std::array<double, 3> measure(const kakan_place& start, const kakan_place& goal) const {
        std::array<double, 3> offset{};
        return check(kakan_world_measure(handle_, &start, &goal, offset.data())), offset;
    }
    std::array<float, 3> to_local(const kakan_place& place, uint32_t observer = 0) const {
        std::array<float, 3> position{};
        return check(kakan_world_to_local(handle_, observer, &place, position.data())), position;
    }
    kakan_place from_local(const std::array<float, 3>& position, uint32_t observer = 0) const {
        return detail::get(kakan_place{}, kakan_world_from_local, handle_, observer, position.data());
    }

    std::optional<kakan_cell_request> take_request(uint32_t timeout_ms = 0) {
        auto request = desc<kakan_cell_request>();
        return detail::unless(KAKAN_EMPTY, kakan_cell_take_request(handle_, timeout_ms, &request))
                   ? std::optional(request)
                   : std::nullopt;
    }
    void reload(kakan_cell cell) { check(kakan_cell_reload(handle_, &cell)); }
    kakan_cell_info info(kakan_cell cell) const {
        return detail::get(desc<kakan_cell_info>(), kakan_cell_get_info, handle_, &cell);
    }
    // Empty if the cell is not resident.
    std::vector<uint8_t> data(kakan_cell cell) const {
        std::vector<uint8_t> bytes(info(cell).data_size);
        size_t size = 0;
        detail::unless(KAKAN_EMPTY, kakan_cell_read_data(handle_, &cell, bytes.data(), bytes.size(), &size));
        return bytes.resize(size), bytes;
    }
};

class Model : public detail::Resource<kakan_model> {
public:
    Model() = default;
    Model(kakan_context context, const kakan_model_desc& desc)
        : Resource(detail::get(kakan_model{}, kakan_model_create, context, &desc), kakan_model_destroy) {}

    kakan_model_info info() const {
        return detail::get(desc<kakan_model_info>(), kakan_model_get_info, handle_);
    }
    std::optional<kakan_clip_info> clip(uint32_t index) const {
        auto found = desc<kakan_clip_info>();
        return detail::unless(KAKAN_EMPTY, kakan_model_get_clip(handle_, index, &found))
                   ? std::optional(found)
                   : std::nullopt;
    }
    std::optional<uint32_t> find_bone(const char* name) const {
        uint32_t found = 0;
        return detail::unless(KAKAN_EMPTY, kakan_model_find_bone(handle_, name, &found))
                   ? std::optional(found)
                   : std::nullopt;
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

class Task : public detail::Resource<kakan_task> {
public:
    Task() = default;
    Task(kakan_context context, const kakan_task_desc& desc)
        : Resource(detail::get(kakan_task{}, kakan_task_create, context, &desc), kakan_task_destroy) {}

    void replace(const kakan_task_desc& desc) { check(kakan_task_replace(handle_, &desc)); }
};

// In nanoseconds.
inline uint64_t now() { return detail::get(uint64_t{}, kakan_clock_read); }

class Recorder : public detail::Owner<kakan_recorder> {
public:
    Recorder() = default;
    explicit Recorder(kakan_context context)
        : Owner(detail::get(kakan_recorder{}, kakan_recorder_create, context), kakan_recorder_destroy) {}

    void reset() { check(kakan_recorder_reset(handle_)); }

    kakan_target new_target(const kakan_target_desc& desc) {
        return detail::get(kakan_target{}, kakan_target_new, handle_, &desc);
    }
    void select_target(kakan_target target) { check(kakan_target_select(handle_, target)); }

    void new_state(const kakan_state_desc& desc) { check(kakan_state_new(handle_, &desc)); }
    kakan_state_desc state() const { return detail::get(desc<kakan_state_desc>(), kakan_state_get, handle_); }
    void reset_state() { check(kakan_state_reset(handle_)); }
    void push() { check(kakan_state_push(handle_)); }
    void pop() { check(kakan_state_pop(handle_)); }
    void set_matrix(const float* matrix) { check(kakan_state_set_matrix(handle_, matrix)); }
    void set_camera(const float* view, const float* projection) {
        check(kakan_state_set_camera(handle_, view, projection));
    }
    void set_shader(kakan_shader shader) { check(kakan_state_set_shader(handle_, shader)); }
    void set_material(const kakan_material& material) { check(kakan_state_set_material(handle_, &material)); }
    void set_light(const kakan_light& light) { check(kakan_state_set_light(handle_, &light)); }
    void set_order(uint32_t order) { check(kakan_state_set_order(handle_, order)); }
    void set_blend(uint32_t blend) { check(kakan_state_set_blend(handle_, blend)); }
    void set_depth(uint32_t test, uint32_t write) { check(kakan_state_set_depth(handle_, test, write)); }
    void set_cull(uint32_t cull) { check(kakan_state_set_cull(handle_, cull)); }
    void set_color_mask(uint32_t mask) { check(kakan_state_set_color_mask(handle_, mask)); }
    void set_stencil(std::optional<kakan_stencil> stencil) {
        check(kakan_state_set_stencil(handle_, stencil ? &*stencil : nullptr));
    }
    void set_depth_bias(float bias, float slope_bias) {
        check(kakan_state_set_depth_bias(handle_, bias, slope_bias));
    }
    void set_scissor(std::optional<kakan_rect> area) {
        check(kakan_state_set_scissor(handle_, area ? &*area : nullptr));
    }
    void set_viewport(std::optional<kakan_rect> area) {
        check(kakan_state_set_viewport(handle_, area ? &*area : nullptr));
    }
    void set_uniform(kakan_uniform uniform, uint32_t type, const void* values, uint32_t count = 1) {
        check(kakan_state_set_uniform(handle_, uniform, type, values, count));
    }
    void set_texture(kakan_uniform uniform, kakan_texture texture,
                     const kakan_sampler_desc* sampler = nullptr) {
        check(kakan_state_set_texture(handle_, uniform, texture, sampler));
    }

    void draw(kakan_visual visual, const float* transform = nullptr, const float* value = nullptr) {
        check(kakan_job_draw(handle_, visual, transform, value));
    }
    void new_job(const kakan_job_desc& desc, kakan_job* to_share = nullptr) {
        check(kakan_job_new(handle_, &desc, to_share));
    }
    void new_jobs(const kakan_bulk_desc& desc) { check(kakan_job_new_bulk(handle_, &desc)); }
    kakan_visual transient(const kakan_transient_desc& desc) {
        return detail::get(kakan_visual{}, kakan_mesh_transient, handle_, &desc);
    }
    void text(const kakan_text_desc& desc) { check(kakan_job_text(handle_, &desc)); }
    void share(kakan_job job) { check(kakan_job_share(handle_, job)); }
};

// Pushes now, and pops at the end of the scope.
class Pushed {
public:
    explicit Pushed(kakan_recorder recorder) : recorder_(recorder) { check(kakan_state_push(recorder)); }
    Pushed(const Pushed&) = delete;
    Pushed& operator=(const Pushed&) = delete;
    ~Pushed() { kakan_state_pop(recorder_); }

private:
    kakan_recorder recorder_;
};

class Context : public detail::Owner<kakan_context> {
public:
    Context() = default;
    explicit Context(const kakan_context_desc& desc)
        : Owner(detail::get(kakan_context{}, kakan_context_create, &desc), kakan_context_destroy) {}
    // From a snapshot or a capture.
    Context(const kakan_context_desc& desc, const char* path)
        : Owner(detail::get(kakan_context{}, kakan_context_load, &desc, path), kakan_context_destroy) {}

    void change_device(const kakan_device_desc& desc) { check(kakan_context_change_device(handle_, &desc)); }
    void save(const char* path) const { check(kakan_context_save(handle_, path)); }
    void capture(const char* path) { check(kakan_frame_capture(handle_, path)); }
    void inject_fault(kakan_status status, uint32_t calls = 0) {
        check(kakan_context_inject_fault(handle_, status, calls));
    }
    // Empty if no frame was rendered.
    std::string explain() const {
        size_t size = 1;
        detail::unless(KAKAN_EMPTY, kakan_frame_explain(handle_, nullptr, 0, &size));
        std::string text(size, '\0');
        detail::unless(KAKAN_EMPTY, kakan_frame_explain(handle_, text.data(), size, nullptr));
        return text.c_str();
    }

    kakan_context_info info() const {
        return detail::get(desc<kakan_context_info>(), kakan_context_get_info, handle_);
    }
    kakan_stats stats() const { return detail::get(desc<kakan_stats>(), kakan_context_get_stats, handle_); }
    void set_overlay(uint32_t flags) { check(kakan_context_set_overlay(handle_, flags)); }
    Surface surface() const {
        return Surface(detail::get(kakan_surface{}, kakan_context_get_surface, handle_));
    }
    kakan_uniform uniform(const char* name) const {
        return detail::get(kakan_uniform{}, kakan_uniform_intern, handle_, name);
    }

    // False if the queue stayed full. The recorders are then as they were.
    [[nodiscard]] bool try_submit(const kakan_recorder* recorders, uint32_t count, uint32_t timeout_ms = 0) {
        return detail::unless(KAKAN_BUSY, kakan_frame_submit(handle_, recorders, count, timeout_ms));
    }
    void submit(std::initializer_list<kakan_recorder> recorders) {
        check(kakan_frame_submit(handle_, recorders.begin(), static_cast<uint32_t>(recorders.size()),
                                 KAKAN_WAIT_FOREVER));
    }
    // False if there was no frame.
    bool render(uint32_t timeout_ms = 0) {
        return detail::unless(KAKAN_EMPTY, kakan_frame_render(handle_, timeout_ms));
    }
    bool repeat() { return detail::unless(KAKAN_EMPTY, kakan_frame_repeat(handle_)); }
    void flush() { check(kakan_context_flush(handle_)); }

    void configure_pacing(const kakan_pacing_desc& desc) { check(kakan_pacing_configure(handle_, &desc)); }
    // KAKAN_OK if it drew, KAKAN_EMPTY if it had nothing to draw, or KAKAN_STOPPED.
    kakan_status turn() {
        const kakan_status status = kakan_frame_turn(handle_);
        return status == KAKAN_STOPPED || !detail::unless(KAKAN_EMPTY, status) ? status : KAKAN_OK;
    }
    void shown(uint64_t time = 0) { check(kakan_frame_shown(handle_, time)); }
    // Nothing once the loop is stopped, or the time is up.
    std::optional<kakan_wake> wait(uint32_t timeout_ms = KAKAN_WAIT_FOREVER) {
        auto wake = desc<kakan_wake>();
        const kakan_status status = kakan_frame_wait(handle_, timeout_ms, &wake);
        return status != KAKAN_STOPPED && detail::unless(KAKAN_EMPTY, status) ? std::optional(wake)
                                                                              : std::nullopt;
    }
    void set_stopped(bool stopped) { check(kakan_pacing_set_stopped(handle_, stopped)); }
    void set_suspended(bool suspended) { check(kakan_pacing_set_suspended(handle_, suspended)); }
    std::optional<kakan_timing> timing(uint32_t age = 0) const {
        auto found = desc<kakan_timing>();
        return detail::unless(KAKAN_EMPTY, kakan_frame_get_timing(handle_, age, &found))
                   ? std::optional(found)
                   : std::nullopt;
    }
    std::vector<kakan_skipped> skipped() const {
        std::vector<kakan_skipped> all;
        auto next = desc<kakan_skipped>();
        while (detail::unless(KAKAN_EMPTY,
                              kakan_frame_get_skipped(handle_, static_cast<uint32_t>(all.size()), &next)))
            all.push_back(next);
        return all;
    }
    void trace(const char* path) { check(kakan_frame_trace(handle_, path)); }
    // Each is false if no deferred job was waiting.
    bool cancel_deferred(uint64_t ticket) {
        return detail::unless(KAKAN_EMPTY, kakan_deferred_cancel(handle_, ticket));
    }
    bool run_deferred(uint32_t budget_ms = KAKAN_WAIT_FOREVER) {
        return detail::unless(KAKAN_EMPTY, kakan_deferred_run(handle_, budget_ms));
    }

    std::optional<kakan_event> poll() {
        auto event = desc<kakan_event>();
        return detail::unless(KAKAN_EMPTY, kakan_event_poll(handle_, &event)) ? std::optional(event)
                                                                              : std::nullopt;
    }
    void set_event_callback(kakan_event_callback callback, void* user) {
        check(kakan_event_set_callback(handle_, callback, user));
    }
};

// Nothing past the last device.
inline std::optional<kakan_context_info> device(uint32_t backend, uint32_t index) {
    auto info = desc<kakan_context_info>();
    return detail::unless(KAKAN_EMPTY, kakan_backend_get_device(backend, index, &info)) ? std::optional(info)
                                                                                        : std::nullopt;
}

class Module : public detail::Owner<kakan_module> {
public:
    Module() = default;
    explicit Module(const char* path)
        : Owner(detail::get(kakan_module{}, kakan_module_open, path), kakan_module_close) {}

    template <class Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(detail::get<void*>(nullptr, kakan_module_find, handle_, name));
    }
    // Whether a new build is ready for `reload`.
    bool poll(const char* required = nullptr) {
        return detail::unless(KAKAN_EMPTY, kakan_module_poll(handle_, required));
    }
    bool reload() { return detail::unless(KAKAN_EMPTY, kakan_module_reload(handle_)); }
};

} // namespace kakan

#endif // KAKAN_HPP
