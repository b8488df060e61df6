// Draws Dear ImGui 1.86 or later with kakan. Input is left to the host, or to one of ImGui's
// platform backends. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_IMGUI_HPP
#define KAKAN_IMGUI_HPP

#include <imgui.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <kakan.hpp>
#include <type_traits>

namespace kakan {

// The renderer of the ImGui context that is current when it is created. Destroy it before that.
class ImGuiRenderer {
public:
    explicit ImGuiRenderer(kakan_context context)
        : context_(context),
          imgui_(ImGui::GetCurrentContext()),
          io_(ImGui::GetIO()),
          u_texture_(detail::get(kakan_uniform{}, kakan_uniform_intern, context, "u_texture")),
          layout_(make_layout(context)) {
        upload_fonts();
        io_.BackendRendererName = "kakan";
        io_.BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
#if IMGUI_VERSION_NUM >= 19280
        ImGui::GetPlatformIO().DrawCallback_ResetRenderState = ImDrawCallback_ResetRenderState;
#endif
    }
    ImGuiRenderer(const ImGuiRenderer&) = delete;
    ImGuiRenderer& operator=(const ImGuiRenderer&) = delete;
    ~ImGuiRenderer() {
        // Its ImGui context may be gone.
        if (ImGui::GetCurrentContext() != imgui_) return;
        io_.BackendRendererName = nullptr;
        io_.BackendFlags &= ~ImGuiBackendFlags_RendererHasVtxOffset;
    }

    // Call it when the fonts have changed: after the last frame is submitted, and before NewFrame.
    void upload_fonts() {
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
    }

    // For ImGui::Image and the like. The id is good for as long as the texture and this renderer are.
    ImTextureID texture_id(kakan_texture texture) {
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

    // Draws over the recorder's current target, from its top left corner, and leaves the state as it was.
    // A draw callback may record too, under its clip rectangle. What it sets, other than the scissor
    // and the texture, lasts until an ImDrawCallback_ResetRenderState.
    void record(kakan_recorder recorder, const ImDrawData* data) const {
        if (!data || !data->Valid) return;
        const kakan_state_desc state = make_state(*data);
        if (state.viewport.width == 0 || state.viewport.height == 0) return;
        std::optional<Pushed> pushed;
        const auto reset = [&] {
            pushed.emplace(recorder);
            check(kakan_state_reset(recorder));
            check(kakan_state_new(recorder, &state));
        };
        reset();
        for (int i = 0; i < data->CmdListsCount; i++) {
            const ImDrawList& list = *data->CmdLists[i];
            auto job = desc<kakan_job_desc>();
            for (const ImDrawCmd& command : list.CmdBuffer) {
                const kakan_rect clip = clip_area(*data, command.ClipRect, state.viewport);
                if (command.UserCallback == ImDrawCallback_ResetRenderState) {
                    reset();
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
                                                  nullptr));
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

    kakan_texture texture_of(ImTextureID id) const {
        std::conditional_t<holds_handle, uint64_t, uint32_t> bits = 0;
        std::memcpy(&bits, &id, id_size);
        return {holds_handle ? bits : handles_.at(size_t(bits))};
    }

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
    kakan_uniform u_texture_;
    Mesh layout_;
    Texture fonts_;
    std::vector<uint64_t> handles_{0};
};

} // namespace kakan

#endif // KAKAN_IMGUI_HPP
