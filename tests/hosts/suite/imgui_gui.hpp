// What the cases about Dear ImGui share.

#ifndef IMGUI_GUI_HPP
#define IMGUI_GUI_HPP

#include "harness.hpp"

#include <kakan_imgui.hpp>

inline ImU32 packed(Color color) { return IM_COL32(color.r, color.g, color.b, color.a); }

// An ImGui context whose display covers the scene.
struct Gui {
    struct Context {
        ImGuiContext* imgui;
        Context(ImFontAtlas* shared, const std::function<void()>& prepare)
            : imgui(ImGui::CreateContext(shared)) {
            ImGui::SetCurrentContext(imgui);
            if (prepare) prepare();
        }
        ~Context() { ImGui::DestroyContext(imgui); }
    } context;
    Scene& scene;
    std::unique_ptr<kakan::ImGuiRenderer> renderer;
    ImDrawList* list = nullptr;

    // `prepare` runs before there is a renderer.
    explicit Gui(Scene& on, float scale = 1, ImFontAtlas* shared = nullptr,
                 const std::function<void()>& prepare = {})
        : context(shared, prepare), scene(on) {
        start();
        ImGuiIO& io = ImGui::GetIO();
        io.IniFilename = nullptr;
        io.DisplaySize = {float(scene.width) / scale, float(scene.height) / scale};
        io.DisplayFramebufferScale = {scale, scale};
    }
    ~Gui() { ImGui::SetCurrentContext(context.imgui); }

    void start() { renderer = std::make_unique<kakan::ImGuiRenderer>(scene.context); }
    void begin() {
        ImGui::SetCurrentContext(context.imgui);
        ImGui::NewFrame();
        list = ImGui::GetBackgroundDrawList();
    }
    void rect(int x, int y, int w, int h, Color color) {
        list->AddRectFilled({float(x), float(y)}, {float(x + w), float(y + h)}, packed(color));
    }
    // Floods a clip rectangle.
    void clipped(int x, int y, int w, int h, Color color) {
        list->PushClipRect({float(x), float(y)}, {float(x + w), float(y + h)});
        rect(-100, -100, 300, 300, color);
        list->PopClipRect();
    }
    void record() {
        ImGui::Render();
        renderer->record(scene.recorder, ImGui::GetDrawData());
    }
    Picture frame() {
        scene.target(black);
        record();
        return scene.frame();
    }
};

#endif
