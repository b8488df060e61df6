// The textures that Dear ImGui 1.92 creates, changes and destroys as it runs.

#include "host_gl.hpp"
#include "imgui_gui.hpp"

namespace {

ImFontAtlas& atlas() { return *ImGui::GetIO().Fonts; }

// So that a few large letters outgrow it.
void start_with_a_small_atlas() {
    atlas().Flags |= ImFontAtlasFlags_NoMouseCursors;
    atlas().TexMinWidth = atlas().TexMinHeight = 64;
}

// Draws white text, and adds to `expected` the texels that ImGui holds for each of its glyphs.
void write(Gui& gui, Picture& expected, int x, int y, float size, const std::string& letters) {
    for (const char letter : letters) {
        // One by one, so that each starts on a whole pixel.
        gui.list->AddText(nullptr, size, {float(x), float(y)}, packed(white), &letter, &letter + 1);
        const ImFontGlyph glyph = *ImGui::GetFont()->GetFontBaked(size)->FindGlyph(ImWchar(letter));
        ImTextureData& texture = *atlas().TexData;
        const int left = int(glyph.U0 * float(texture.Width)), top = int(glyph.V0 * float(texture.Height));
        int lit = 0;
        for (int row = 0; row < int(glyph.Y1 - glyph.Y0); row++) {
            for (int column = 0; column < int(glyph.X1 - glyph.X0); column++) {
                const auto* texel =
                    static_cast<const uint8_t*>(texture.GetPixelsAt(left + column, top + row));
                const uint8_t alpha = texel[texture.BytesPerPixel - 1];
                lit += alpha > 128;
                const int to_x = x + int(glyph.X0) + column, to_y = y + int(glyph.Y0) + row;
                if (to_x >= expected.width || to_y >= expected.height) continue;
                // Neighbours may overlap.
                const auto grey = uint8_t(alpha + expected.at(to_x, to_y).r * (255 - alpha) / 255);
                expected.at(to_x, to_y) = {grey, grey, grey, 255};
            }
        }
        CHECK(lit > 3);
        x += int(glyph.AdvanceX);
    }
}

// One frame, with the letters in this size. Small ones come first, so that a frame in which the atlas grows
// draws from the old texture and from the new.
Picture check_text(Gui& gui, float size, const std::string& letters) {
    Picture expected(gui.scene.width, gui.scene.height, black);
    gui.begin();
    write(gui, expected, 1, 0, 13, "ab");
    write(gui, expected, 1, 14, size, letters);
    const Picture picture = gui.frame();
    CHECK_SAME(picture, expected, 2);
    return picture;
}

// Two frames, which is what a texture takes to go once ImGui has replaced it.
uint32_t settled_resources(Gui& gui) {
    for (int frame = 0; frame < 2; frame++) check_text(gui, 13, "a");
    return gui.scene.stats().resources;
}

void check_text_outlasts(Scene& scene, const std::function<void()>& change) {
    Gui gui(scene, 1, nullptr, start_with_a_small_atlas);
    const uint32_t resources = settled_resources(gui);
    change();
    check_text(gui, 13, "xyz");
    change();
    check_text(gui, 104, "WMQ#@B");
    CHECK(atlas().TexList.Size > 1);
    // With the old texture still there, and then while it waits to be destroyed.
    for (const char* letters : {"WM", "QD"}) {
        change();
        check_text(gui, 104, letters);
    }
    CHECK_EQ(settled_resources(gui), resources);
}

} // namespace

CASE(draws, imgui_uploads_only_the_glyphs_that_are_new) {
    for (const ImTextureFormat format : {ImTextureFormat_RGBA32, ImTextureFormat_Alpha8}) {
        Scene scene(200, 32);
        Gui gui(scene, 1, nullptr, [&] { atlas().TexDesiredFormat = format; });
        check_text(gui, 13, "L");
        const ImTextureData& texture = *atlas().TexData;
        CHECK_EQ(texture.Format, format);
        const ImTextureID id = texture.GetTexID();
        const auto uploaded_for = [&](const char* letters) {
            const uint64_t before = scene.stats().uploaded_bytes;
            check_text(gui, 13, letters);
            return scene.stats().uploaded_bytes - before;
        };
        const uint64_t with_new_glyphs = uploaded_for("XYZ");
        const uint64_t without = uploaded_for("XYZ");
        CHECK(with_new_glyphs > without && with_new_glyphs - without <= 3 * 7 * 13 * 4);
        // More than are written one by one.
        check_text(gui, 13, "cdefghijklmnopqrstuvwxyz");
        CHECK(texture.Updates.Size > 16);
        CHECK(atlas().TexData->GetTexID() == id);
    }
}

CASE(draws, imgui_fonts_scale_and_each_outgrown_atlas_is_freed) {
    for (const ImTextureFormat format : {ImTextureFormat_RGBA32, ImTextureFormat_Alpha8}) {
        Scene scene(240, 180);
        Gui gui(scene, 1, nullptr, [&] {
            start_with_a_small_atlas();
            atlas().TexDesiredFormat = format;
        });
        const uint32_t resources = settled_resources(gui);
        const uint64_t bytes = scene.stats().gpu_bytes;
        const int first = atlas().TexData->UniqueID;
        const int small = check_text(gui, 13, "").count(white);
        const int lit = check_text(gui, 13, "WMQ").count(white) - small;
        for (const int scale : {2, 4, 8, 10, 12}) check_text(gui, 13 * float(scale), "WMQ#@B");
        CHECK(atlas().TexData->UniqueID >= first + 2);
        CHECK_EQ(settled_resources(gui), resources);
        CHECK_EQ(atlas().TexList.Size, 1);
        const uint64_t grown = scene.stats().gpu_bytes;
        CHECK(grown > bytes);

        // The default font is made of squares, so each of its pixels becomes nine.
        ImGui::GetStyle().FontScaleMain = 3;
        gui.begin();
        gui.list->AddText({1, 1}, packed(white), "WMQ");
        CHECK_EQ(gui.frame().count(white), 9 * lit);
        ImGui::GetStyle().FontScaleMain = 1;

        settled_resources(gui);
        atlas().CompactCache();
        CHECK_EQ(settled_resources(gui), resources);
        CHECK(scene.stats().gpu_bytes < grown);
    }
}

#ifndef IMGUI_DISABLE_OBSOLETE_FUNCTIONS
CASE(draws, imgui_atlas_grows_unless_the_host_has_built_it) {
    for (const bool is_built : {false, true}) {
        Scene scene(64, 48);
        Gui gui(scene, 1, nullptr, [&] {
            atlas().AddFontDefault();
            if (is_built) atlas().Build();
            atlas().AddFontDefault();
        });
        CHECK_EQ(bool(ImGui::GetIO().BackendFlags & ImGuiBackendFlags_RendererHasTextures), !is_built);
        check_text(gui, 13, "xyz");
    }
}
#endif

CASE(draws, imgui_keeps_an_old_atlas_for_what_is_not_submitted_yet) {
    Scene scene(240, 130);
    Gui gui(scene, 1, nullptr, start_with_a_small_atlas);
    const uint32_t resources = settled_resources(gui);
    const int first = atlas().TexData->UniqueID;
    Picture expected(240, 130, black);
    scene.target(black);
    // Several frames of ImGui's in one of kakan's.
    for (int frame = 0; frame < 5; frame++) {
        gui.begin();
        write(gui, expected, 1 + 20 * frame, 0, 13, "ab");
        if (frame == 1) write(gui, expected, 1, 14, 104, "WMQ#@B");
        gui.record();
    }
    CHECK(atlas().TexList.Size == 1 && atlas().TexData->UniqueID != first);
    CHECK_SAME(scene.frame(), expected, 2);
    CHECK_EQ(settled_resources(gui), resources);
}

CASE(draws, imgui_textures_can_be_updated_apart_from_recording) {
    Scene scene(32, 16);
    Gui gui(scene);
    for (const char* letters : {"ab", "cd"}) {
        Picture expected(32, 16, black);
        gui.begin();
        write(gui, expected, 1, 1, 13, letters);
        ImGui::Render();
        gui.renderer->update_textures(ImGui::GetPlatformIO().Textures);
        ImDrawData data = *ImGui::GetDrawData();
        data.Textures = nullptr;
        scene.target(black);
        std::thread([&] { gui.renderer->record(scene.recorder, &data); }).join();
        CHECK_SAME(scene.frame(), expected, 2);
    }
}

CASE(draws, imgui_shows_a_texture_that_the_host_lists_with_either_filter) {
    Scene scene(8, 3);
    Gui gui(scene);
    const uint32_t resources = [&] {
        gui.begin();
        gui.frame();
        return scene.stats().resources;
    }();
    ImTextureData texture;
    texture.Create(ImTextureFormat_RGBA32, 2, 1);
    const Color texels[] = {red, blue};
    std::memcpy(texture.GetPixels(), texels, sizeof texels);
    ImVector<ImTextureData*> listed;
    listed.push_back(&texture);
    gui.renderer->update_textures(listed);

    const ImGuiPlatformIO& platform = ImGui::GetPlatformIO();
    gui.begin();
    float y = 0;
    for (const ImDrawCallback callback :
         {platform.DrawCallback_SetSamplerLinear, ImDrawCallback{}, platform.DrawCallback_ResetRenderState}) {
        gui.list->AddCallback(platform.DrawCallback_SetSamplerNearest, nullptr);
        if (callback) gui.list->AddCallback(callback, nullptr);
        gui.list->AddImage(texture.GetTexRef(), {0, y}, {8, y + 1});
        y++;
    }
    Picture expected(8, 3, red);
    expected.fill(4, 0, 4, 3, blue);
    for (int x = 2; x < 6; x++) {
        const auto share = uint8_t(255 * (2 * x - 3) / 8);
        expected.at(x, 0) = expected.at(x, 2) = {uint8_t(255 - share), 0, share, 255};
    }
    CHECK_SAME(gui.frame(), expected, 3);

    texture.WantDestroyNextFrame = true;
    texture.SetStatus(ImTextureStatus_WantDestroy);
    gui.renderer->update_textures(listed);
    CHECK(texture.Status == ImTextureStatus_Destroyed && texture.GetTexID() == ImTextureID_Invalid);
    for (int frame = 0; frame < 2; frame++) {
        gui.begin();
        gui.frame();
    }
    CHECK_EQ(scene.stats().resources, resources);
}

CASE(draws, imgui_contexts_share_an_atlas) {
    Scene scene(240, 130);
    Gui owner(scene, 1, nullptr, start_with_a_small_atlas);
    const uint32_t alone = settled_resources(owner);
    {
        Gui guest(scene, 1, &atlas());
        // It adds the mesh that gives its vertices' layout, and no texture.
        CHECK_EQ(settled_resources(guest), alone + 1);
        // Each draws glyphs that the other uploaded, and the guest makes the atlas grow.
        const int first = atlas().TexData->UniqueID;
        for (int frame = 0; frame < 4; frame++) {
            Picture expected(240, 130, black);
            scene.target(black);
            owner.begin();
            write(owner, expected, 1, 0, 13, frame == 0 ? "cd" : "ef");
            owner.record();
            guest.begin();
            write(guest, expected, 40, 0, 13, "cdef");
            if (frame == 1) write(guest, expected, 1, 14, 104, "WMQ#@B");
            guest.record();
            CHECK_SAME(scene.frame(), expected, 2);
        }
        CHECK(atlas().TexData->UniqueID != first);
        CHECK_EQ(scene.stats().resources, alone + 1);

        // The guest created the texture, and goes while a recorder has the owner's draws from it.
        Picture expected(240, 130, black);
        scene.target(black);
        owner.begin();
        write(owner, expected, 1, 14, 104, "WM");
        owner.record();
        ImGui::SetCurrentContext(guest.context.imgui);
        guest.renderer.reset();
        CHECK_SAME(scene.frame(), expected, 2);
    }
    check_text(owner, 26, "gh");
    CHECK_EQ(settled_resources(owner), alone);
    owner.renderer.reset();
    CHECK(atlas().TexData->Status == ImTextureStatus_WantCreate && !atlas().TexData->BackendUserData);
}

CASE(draws, imgui_textures_outlast_a_snapshot) {
    Scene scene(240, 130, KAKAN_CONTEXT_RETAIN);
    check_text_outlasts(scene, [&] {
        scene.context.save("imgui.kakan");
        scene.reopen("imgui.kakan");
    });
}

CASE(draws, imgui_textures_outlast_a_change_of_device) {
    Scene scene(240, 130, KAKAN_CONTEXT_RETAIN);
    auto device = kakan::desc<kakan_device_desc>();
    device.backend = backend;
    if (lends_gl) device.gl = lent_gl();
    check_text_outlasts(scene, [&] { scene.context.change_device(device); });
}

CASE(gl, imgui_keeps_its_atlas_within_the_devices_limit) {
    static GLint most = 1500;
    STAND_IN(GetIntegerv, [](GLenum name, GLint* value) {
        GL(GetIntegerv)(name, value);
        if (name == GL_MAX_TEXTURE_SIZE) *value = most;
    });
    Scene scene(240, 130, KAKAN_CONTEXT_RETAIN);
    {
        Gui gui(scene, 1, nullptr, start_with_a_small_atlas);
        CHECK_EQ(ImGui::GetPlatformIO().Renderer_TextureMaxWidth, 1500);
        CHECK(atlas().TexMaxWidth == 1024 && atlas().TexMaxHeight == 1024);

        most = 300;
        auto device = kakan::desc<kakan_device_desc>();
        device.backend = backend;
        device.gl = lent_gl();
        scene.context.change_device(device);
        check_text(gui, 13, "a");
        CHECK_EQ(ImGui::GetPlatformIO().Renderer_TextureMaxHeight, 300);
        CHECK(atlas().TexMaxWidth == 256 && atlas().TexMaxHeight == 256);
    }
    // Left to itself, an atlas starts wider than this device allows.
    CHECK(ImFontAtlas().TexMinWidth > most);
    Gui gui(scene);
    check_text(gui, 104, "WMQ#@B");
    CHECK_EQ(atlas().TexData->Width, 256);
}
