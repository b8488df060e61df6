// Draws Dear ImGui 1.86 to 1.92 with kakan. Input is left to the host, or to one of ImGui's
// platform backends. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_IMGUI_HPP
#define KAKAN_IMGUI_HPP

#include <imgui.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <kakan.hpp>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

namespace kakan {

#ifdef IMGUI_HAS_TEXTURES
namespace detail {

// The kakan textures that stand for those which ImGui makes and changes, from 1.92 on.
//
// ImGui contexts may share an atlas, and each has a renderer. So a texture belongs to all the renderers that
// have seen it, and lasts until the last of them lets go.
class ImGuiTextures {
public:
    explicit ImGuiTextures(kakan_context context) : context_(context) {}

    // Does what `source` asks for. Gives the texture to draw with, or zero if there is none.
    kakan_texture update(ImTextureData& source) {
        if (source.Status == ImTextureStatus_WantDestroy) detach(source);
        if (source.Status == ImTextureStatus_Destroyed) return {};
        std::shared_ptr<Copy> copy = copy_of(source);
        if (!copy || source.Status == ImTextureStatus_WantCreate) {
            // ImFontAtlas::Clear frees the pixels of a texture that is still listed.
            if (!source.Pixels) return {};
            copy = create(source);
        } else if (source.Status == ImTextureStatus_WantUpdates && source.Pixels) {
            write_changes(copy->texture, source);
        }
        const auto is_it = [&](const Held& held) { return held.copy == copy; };
        if (std::none_of(held_.begin(), held_.end(), is_it)) held_.push_back({copy, std::nullopt});
        source.SetStatus(ImTextureStatus_OK);
        return copy->texture;
    }

    // For pixels that were changed without telling ImGui.
    void rewrite(const ImTextureData& source) {
        const std::shared_ptr<Copy> copy = copy_of(source);
        if (copy && source.Pixels) write(copy->texture, source, whole(source));
    }

    // Lets go of the textures that ImGui is done with. A recorder that is not submitted yet may still name
    // one, so each is kept until kakan has rendered another frame.
    void release_unused() {
        for (Held& held : held_) {
            if (held.copy->source) continue;
            const uint64_t frames = get(desc<kakan_stats>(), kakan_context_get_stats, context_).frames;
            if (!held.unused_since) held.unused_since = frames;
            if (*held.unused_since != frames) held.copy.reset();
        }
        const auto is_released = [](const Held& held) { return !held.copy; };
        held_.erase(std::remove_if(held_.begin(), held_.end(), is_released), held_.end());
    }

    // Tells ImGui which of its textures go with this renderer, so that it asks the next one for them.
    void hand_back(const ImVector<ImTextureData*>& listed) {
        // The list is that of the last frame, and may name textures that ImGui has freed since. One that
        // still has a copy is not among those.
        for (const Held& held : held_) {
            ImTextureData* source = held.copy->source;
            if (held.copy.use_count() > 1 || !source || !listed.contains(source)) continue;
            if (copy_of(*source) == held.copy) detach(*source);
        }
    }

private:
    struct Copy {
        kakan_context context;
        Texture texture;
        // Null once ImGui has given up the texture, or has got another copy of it.
        ImTextureData* source;
    };
    struct Held {
        std::shared_ptr<Copy> copy;
        // The count of rendered frames when the copy was first seen without a source.
        std::optional<uint64_t> unused_since;
    };
    // What BackendUserData points to. It is weak because a renderer that is destroyed while its ImGui context
    // is not current cannot tell ImGui.
    using Link = std::weak_ptr<Copy>;

    std::shared_ptr<Copy> copy_of(const ImTextureData& source) const {
        const Link* link = static_cast<const Link*>(source.BackendUserData);
        const std::shared_ptr<Copy> copy = link ? link->lock() : nullptr;
        return copy && copy->context.id == context_.id ? copy : nullptr;
    }

    static void detach(ImTextureData& source) {
        const std::unique_ptr<Link> link(static_cast<Link*>(source.BackendUserData));
        if (const std::shared_ptr<Copy> copy = link ? link->lock() : nullptr) copy->source = nullptr;
        source.BackendUserData = nullptr;
        source.SetTexID(ImTextureID_Invalid);
        const bool is_wanted = source.Status != ImTextureStatus_WantDestroy;
        source.SetStatus(is_wanted ? ImTextureStatus_WantCreate : ImTextureStatus_Destroyed);
    }

    std::shared_ptr<Copy> create(ImTextureData& source) const {
        const std::vector<uint8_t> pixels = rgba(source, whole(source));
        auto texture = desc<kakan_texture_desc>();
        texture.width = uint32_t(source.Width);
        texture.height = uint32_t(source.Height);
        texture.pixels = pixels.data();
        texture.pixels_size = pixels.size();
        texture.debug_label = "ImGui texture";
        const auto copy = std::make_shared<Copy>(Copy{context_, Texture(context_, texture), &source});
        detach(source);
        source.BackendUserData = new Link(copy);
        return copy;
    }

    static void write_changes(Texture& texture, const ImTextureData& source) {
        // Each new glyph is a rectangle. Many of them go as one write of their bounds, since each write has a
        // fixed cost.
        const int most_writes = 16;
        if (source.Updates.empty() || source.Updates.Size > most_writes) {
            write(texture, source, source.UpdateRect);
        } else {
            for (const ImTextureRect& area : source.Updates) write(texture, source, area);
        }
    }

    static void write(Texture& texture, const ImTextureData& source, const ImTextureRect& area) {
        if (area.w == 0 || area.h == 0) return;
        const std::vector<uint8_t> pixels = rgba(source, area);
        const kakan_rect to = {area.x, area.y, area.w, area.h};
        texture.write(&to, pixels.data(), pixels.size());
    }

    static ImTextureRect whole(const ImTextureData& source) {
        return {0, 0, uint16_t(source.Width), uint16_t(source.Height)};
    }

    // Alpha8 becomes white with that alpha, since kakan samples a texture of one channel as opaque red.
    static std::vector<uint8_t> rgba(const ImTextureData& source, const ImTextureRect& area) {
        const size_t width = area.w;
        std::vector<uint8_t> pixels(width * area.h * 4, 255);
        for (size_t y = 0; y < area.h; y++) {
            const size_t first = (area.y + y) * size_t(source.Width) + area.x;
            const uint8_t* from = source.Pixels + first * size_t(source.BytesPerPixel);
            uint8_t* to = pixels.data() + y * width * 4;
            if (source.Format == ImTextureFormat_Alpha8) {
                for (size_t x = 0; x < width; x++) to[x * 4 + 3] = from[x];
            } else {
                std::memcpy(to, from, width * 4);
            }
        }
        return pixels;
    }

    kakan_context context_;
    std::vector<Held> held_;
};

} // namespace detail
#endif

// The renderer of the ImGui context that is current when it is created. Destroy it before that context, while
// that is current, and after what it recorded is submitted.
//
// If the atlas has no font yet, it gets ImGui's default one. From 1.92 on the atlas grows as text needs it,
// unless the host has built it already, with ImFontAtlas::Build or GetTexDataAsRGBA32.
class ImGuiRenderer {
public:
    explicit ImGuiRenderer(kakan_context context)
        : context_(context),
          imgui_(ImGui::GetCurrentContext()),
          io_(ImGui::GetIO()),
          name_(other_name(io_.BackendRendererName)),
          u_texture_(detail::get(kakan_uniform{}, kakan_uniform_intern, context, "u_texture")),
          layout_(make_layout(context)) {
        if (!is_dynamic_) upload_fonts();
#ifdef IMGUI_HAS_TEXTURES
        if (is_dynamic_) {
            limit_texture_size();
            io_.BackendFlags |= ImGuiBackendFlags_RendererHasTextures;
            if (io_.Fonts->Fonts.empty()) io_.Fonts->AddFontDefault();
        }
#endif
        io_.BackendRendererName = name_;
        io_.BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
#if IMGUI_VERSION_NUM >= 19280
        platform_.DrawCallback_ResetRenderState = reset_marker();
        platform_.DrawCallback_SetSamplerLinear = linear_marker();
        platform_.DrawCallback_SetSamplerNearest = nearest_marker();
#endif
    }
    ImGuiRenderer(const ImGuiRenderer&) = delete;
    ImGuiRenderer& operator=(const ImGuiRenderer&) = delete;
    ~ImGuiRenderer() {
        // Its ImGui context may be gone.
        if (ImGui::GetCurrentContext() != imgui_) return;
#ifdef IMGUI_HAS_TEXTURES
        textures_.hand_back(platform_.Textures);
#endif
        // The renderer that replaces it may be there already.
        if (io_.BackendRendererName != name_) return;
        io_.BackendRendererName = nullptr;
        io_.BackendFlags &= ~ImGuiBackendFlags_RendererHasVtxOffset;
#ifdef IMGUI_HAS_TEXTURES
        io_.BackendFlags &= ~ImGuiBackendFlags_RendererHasTextures;
        platform_.Renderer_TextureMaxWidth = platform_.Renderer_TextureMaxHeight = 0;
#endif
#if IMGUI_VERSION_NUM >= 19280
        platform_.DrawCallback_ResetRenderState = nullptr;
        platform_.DrawCallback_SetSamplerLinear = nullptr;
        platform_.DrawCallback_SetSamplerNearest = nullptr;
#endif
    }

    // Call it when the fonts have changed: after the last frame is submitted, and before NewFrame.
    // An atlas that grows needs it only for pixels that the host has written there.
    void upload_fonts() {
#ifdef IMGUI_HAS_TEXTURES
        if (is_dynamic_) {
            if (io_.Fonts->TexData) textures_.rewrite(*io_.Fonts->TexData);
            return;
        }
#endif
#if !defined(IMGUI_HAS_TEXTURES) || !defined(IMGUI_DISABLE_OBSOLETE_FUNCTIONS)
        unsigned char* pixels = nullptr;
        int width = 0, height = 0;
        io_.Fonts->GetTexDataAsRGBA32(&pixels, &width, &height);
        auto atlas = desc<kakan_texture_desc>();
        atlas.width = uint32_t(width);
        atlas.height = uint32_t(height);
        atlas.pixels = pixels;
        atlas.pixels_size = size_t(atlas.width) * atlas.height * 4;
        atlas.debug_label = "ImGui fonts";
        fonts_ = Texture(context_, atlas);
        io_.Fonts->SetTexID(texture_id(fonts_));
#endif
    }

#ifdef IMGUI_HAS_TEXTURES
    // Creates, changes and destroys textures as ImGui asks. `record` does this for ImDrawData::Textures, and
    // so changes ImGui's state. To record on another thread, call this after ImGui::Render, with
    // ImGuiPlatformIO::Textures, and record a copy of the draw data whose Textures is null.
    void update_textures(const ImVector<ImTextureData*>& textures) const {
        if (!is_dynamic_) return;
        // The device may have changed.
        if (&textures == &platform_.Textures) limit_texture_size();
        for (ImTextureData* source : textures) {
            const kakan_texture texture = textures_.update(*source);
            if (texture.id == 0) continue;
            // Where ids are indices, each renderer of a shared atlas has its own.
            const ImTextureID id = id_of(texture);
            if (source->GetTexID() != id) source->SetTexID(id);
        }
        textures_.release_unused();
    }
#endif

    // For ImGui::Image and the like; it converts to an ImTextureRef. The id is good for as long as the
    // texture and this renderer are.
    ImTextureID texture_id(kakan_texture texture) { return id_of(texture); }

    // Draws over the recorder's current target, from its top left corner, and leaves the state as it was.
    // A draw callback may record too, under its clip rectangle. What it sets, other than the scissor
    // and the texture, lasts until ImGui's callback that resets the render state.
    void record(kakan_recorder recorder, const ImDrawData* data) const {
        if (!data || !data->Valid) return;
#ifdef IMGUI_HAS_TEXTURES
        if (data->Textures) update_textures(*data->Textures);
#endif
        const kakan_state_desc state = make_state(*data);
        if (state.viewport.width == 0 || state.viewport.height == 0) return;
        std::optional<Pushed> pushed;
        auto sampler = desc<kakan_sampler_desc>();
        const auto reset = [&] {
            sampler.filter = KAKAN_FILTER_LINEAR;
            pushed.emplace(recorder);
            check(kakan_state_reset(recorder));
            check(kakan_state_new(recorder, &state));
        };
        reset();
        for (int i = 0; i < count_lists(*data); i++) {
            const ImDrawList& list = *data->CmdLists[i];
            auto job = desc<kakan_job_desc>();
            for (const ImDrawCmd& command : list.CmdBuffer) {
                const kakan_rect clip = clip_area(*data, command.ClipRect, state.viewport);
                if (command.UserCallback == reset_marker()) {
                    reset();
                } else if (command.UserCallback == linear_marker()) {
                    sampler.filter = KAKAN_FILTER_LINEAR;
                } else if (command.UserCallback == nearest_marker()) {
                    sampler.filter = KAKAN_FILTER_NEAREST;
                } else if (command.UserCallback) {
                    check(kakan_state_set_scissor(recorder, &clip));
                    command.UserCallback(&list, &command);
                } else if (command.ElemCount > 0 && clip.width > 0 && clip.height > 0) {
                    if (job.visual.id == 0) job.visual = copy_list(recorder, list);
                    job.first = command.IdxOffset;
                    job.count = command.ElemCount;
                    job.base_vertex = command.VtxOffset;
                    check(kakan_state_set_scissor(recorder, &clip));
                    check(kakan_state_set_texture(recorder, u_texture_, texture_of(command.GetTexID()),
                                                  &sampler));
                    check(kakan_job_new(recorder, &job, nullptr));
                }
            }
        }
    }

private:
    static_assert(IM_COL32_R_SHIFT == 0, "kakan reads vertex colours as RGBA");
    static_assert(sizeof(ImDrawIdx) == 2 || sizeof(ImDrawIdx) == 4, "kakan takes 16-bit or 32-bit indices");
    static_assert(sizeof(ImTextureID) >= 4, "ImTextureID is too small");

    // Where a handle does not fit, as in a 32-bit pointer, an id is an index into `handles_`.
    static constexpr bool holds_handle = sizeof(ImTextureID) >= 8;
    static constexpr size_t id_size = holds_handle ? 8 : 4;

    ImTextureID id_of(kakan_texture texture) const {
        ImTextureID id{};
        if constexpr (holds_handle) {
            std::memcpy(&id, &texture.id, id_size);
        } else {
            auto found = std::find(handles_.begin(), handles_.end(), texture.id);
            if (found == handles_.end()) found = handles_.insert(found, texture.id);
            const auto index = uint32_t(found - handles_.begin());
            std::memcpy(&id, &index, id_size);
        }
        return id;
    }

    kakan_texture texture_of(ImTextureID id) const {
        std::conditional_t<holds_handle, uint64_t, uint32_t> bits = 0;
        std::memcpy(&bits, &id, id_size);
        return {holds_handle ? bits : handles_.at(size_t(bits))};
    }

    // The same name at two addresses, by which a renderer tells itself from the one that replaces it.
    // BackendRendererUserData would do, but ImGui asserts if a context is destroyed with that set.
    static const char* other_name(const char* current) {
        static const char names[2][6] = {"kakan", "kakan"};
        return current == names[0] ? names[1] : names[0];
    }

    // Callbacks that are recognised and never called. They are numbers because a linker may give empty
    // functions one address, and each DLL would have its own.
    static ImDrawCallback marker(intptr_t number) { return reinterpret_cast<ImDrawCallback>(number); }
#ifdef ImDrawCallback_ResetRenderState
    static ImDrawCallback reset_marker() { return ImDrawCallback_ResetRenderState; }
#else
    static ImDrawCallback reset_marker() { return marker(-8); }
#endif
    static ImDrawCallback linear_marker() { return marker(-16); }
    static ImDrawCallback nearest_marker() { return marker(-24); }

    static int count_lists(const ImDrawData& data) {
#if IMGUI_VERSION_NUM >= 18980
        return data.CmdLists.Size;
#else
        return data.CmdListsCount;
#endif
    }

    // ImGui asserts if an atlas that was built whole is then told that it may grow.
    static bool can_grow([[maybe_unused]] const ImFontAtlas& atlas) {
#if !defined(IMGUI_HAS_TEXTURES)
        return false;
#elif defined(IMGUI_DISABLE_OBSOLETE_FUNCTIONS)
        return true;
#else
        // Adding a font clears TexIsBuilt, but the first font keeps the glyphs that were baked for it.
        const bool was_built = atlas.TexIsBuilt || (!atlas.Fonts.empty() && atlas.Fonts[0]->LastBaked);
        return atlas.RendererHasTextures || !was_built;
#endif
    }

#ifdef IMGUI_HAS_TEXTURES
    void limit_texture_size() const {
        const auto info = detail::get(desc<kakan_context_info>(), kakan_context_get_info, context_);
        const int most = int(info.max_texture_size);
        platform_.Renderer_TextureMaxWidth = platform_.Renderer_TextureMaxHeight = most;
        // The atlas does not read those. It has limits of its own, which must stay powers of two.
        ImFontAtlas& atlas = *io_.Fonts;
        for (int* size : {&atlas.TexMinWidth, &atlas.TexMinHeight, &atlas.TexMaxWidth, &atlas.TexMaxHeight})
            while (*size > most) *size /= 2;
    }
#endif

    static Mesh make_layout(kakan_context context) {
        const kakan_attribute attributes[] = {
            {"a_position", KAKAN_ATTRIBUTE_FLOAT2, offsetof(ImDrawVert, pos)},
            {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, offsetof(ImDrawVert, uv)},
            {"a_color", KAKAN_ATTRIBUTE_UNORM8X4, offsetof(ImDrawVert, col)},
        };
        auto mesh = desc<kakan_mesh_desc>();
        mesh.vertex_stride = sizeof(ImDrawVert);
        mesh.attributes = attributes;
        mesh.attribute_count = 3;
        mesh.attribute_stride = sizeof(kakan_attribute);
        mesh.debug_label = "ImGui";
        return {context, mesh};
    }

    kakan_visual copy_list(kakan_recorder recorder, const ImDrawList& list) const {
        auto mesh = desc<kakan_transient_desc>();
        mesh.like = layout_;
        mesh.vertices = list.VtxBuffer.Data;
        mesh.vertex_count = uint32_t(list.VtxBuffer.Size);
        mesh.vertex_stride = sizeof(ImDrawVert);
        mesh.indices = list.IdxBuffer.Data;
        mesh.index_count = uint32_t(list.IdxBuffer.Size);
        mesh.index_format = sizeof(ImDrawIdx) == 2 ? KAKAN_INDEX_UINT16 : KAKAN_INDEX_UINT32;
        return detail::get(kakan_visual{}, kakan_mesh_transient, recorder, &mesh);
    }

    // The nearest whole number from 0 to `most`.
    static uint32_t to_pixels(float value, uint32_t most) {
        return value > 0 ? uint32_t(std::lround((std::min)(value, float(most)))) : 0;
    }

    static kakan_rect clip_area(const ImDrawData& data, const ImVec4& clip, const kakan_rect& viewport) {
        const ImVec2 origin = data.DisplayPos, scale = data.FramebufferScale;
        const uint32_t left = to_pixels((clip.x - origin.x) * scale.x, viewport.width);
        const uint32_t top = to_pixels((clip.y - origin.y) * scale.y, viewport.height);
        const uint32_t right = to_pixels((clip.z - origin.x) * scale.x, viewport.width);
        const uint32_t bottom = to_pixels((clip.w - origin.y) * scale.y, viewport.height);
        if (right <= left || bottom <= top) return {};
        return {int32_t(left), int32_t(top), right - left, bottom - top};
    }

    static kakan_state_desc make_state(const ImDrawData& data) {
        auto state = desc<kakan_state_desc>();
        const ImVec2 origin = data.DisplayPos, size = data.DisplaySize, scale = data.FramebufferScale;
        state.viewport = {0, 0, to_pixels(size.x * scale.x, 1u << 24), to_pixels(size.y * scale.y, 1u << 24)};
        if (state.viewport.width == 0 || state.viewport.height == 0) return state;
        state.fields = KAKAN_FIELD_BLEND | KAKAN_FIELD_DEPTH_TEST | KAKAN_FIELD_DEPTH_WRITE |
                       KAKAN_FIELD_VIEWPORT | KAKAN_FIELD_PROJECTION;
        state.blend = KAKAN_BLEND_ALPHA;
        state.depth_test = KAKAN_DEPTH_TEST_OFF;
        state.depth_write = KAKAN_DEPTH_WRITE_OFF;
        state.projection[0] = 2 / size.x;
        state.projection[5] = -2 / size.y;
        state.projection[12] = -1 - 2 * origin.x / size.x;
        state.projection[13] = 1 + 2 * origin.y / size.y;
        // This depth is inside both ranges of KAKAN_CLIP_DEPTH.
        state.projection[14] = 0.5f;
        state.projection[15] = 1;
        return state;
    }

    kakan_context context_;
    ImGuiContext* imgui_;
    ImGuiIO& io_;
    const char* name_;
    kakan_uniform u_texture_;
    Mesh layout_;
    Texture fonts_;
    bool is_dynamic_ = can_grow(*io_.Fonts);
    // These two are mutable because `record`, which is const, creates the textures that ImGui asks for.
    mutable std::vector<uint64_t> handles_{0};
#ifdef IMGUI_HAS_TEXTURES
    mutable detail::ImGuiTextures textures_{context_};
    ImGuiPlatformIO& platform_ = ImGui::GetPlatformIO();
#endif
};

} // namespace kakan

#endif // KAKAN_IMGUI_HPP
