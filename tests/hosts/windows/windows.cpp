// What only Windows has: its windows, WGL, and its locks on files.

#include <filesystem>

#include "loop.hpp"
#include "swap.hpp"
#include "world.hpp"

#include <windows.h>
// After windows.h.
#include <GL/gl.h>
#include <tlhelp32.h>

namespace {

void take_messages() {
    for (MSG message; PeekMessageW(&message, nullptr, 0, 0, PM_REMOVE);) DispatchMessageW(&message);
}

// Its class has no device context of its own, as that of a form in Delphi or Lazarus has not.
struct Window {
    HWND raw;

    Window(int x, int width, int height, DWORD style = WS_VISIBLE) {
        WNDCLASSW kind{};
        kind.lpfnWndProc = DefWindowProcW, kind.lpszClassName = L"kakan test";
        RegisterClassW(&kind);
        raw = CreateWindowExW(WS_EX_TOPMOST, kind.lpszClassName, L"", WS_POPUP | style, x, 0, width, height,
                              nullptr, nullptr, nullptr, nullptr);
        CHECK(raw);
    }
    ~Window() { DestroyWindow(raw); }

    void describe(kakan_surface_desc& surface) const {
        surface.window_system = KAKAN_WINDOW_WIN32, surface.window = uintptr_t(raw);
    }
    Scene::Tweak tweak() const {
        return [this](kakan_context_desc&, kakan_surface_desc& surface) { describe(surface); };
    }

    // What the screen shows there.
    Color at(int x, int y) const {
        take_messages();
        POINT place = {x, y};
        ClientToScreen(raw, &place);
        const HDC screen = GetDC(nullptr);
        const COLORREF color = GetPixel(screen, place.x, place.y);
        ReleaseDC(nullptr, screen);
        return {GetRValue(color), GetGValue(color), GetBValue(color), 255};
    }

    // Gives it a pixel format, and makes a GL context on it current.
    HGLRC start_gl(DWORD flags = PFD_DOUBLEBUFFER) const {
        PIXELFORMATDESCRIPTOR wanted{};
        wanted.nSize = sizeof wanted, wanted.nVersion = 1, wanted.cColorBits = 24, wanted.cDepthBits = 24;
        wanted.dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | flags;
        const HDC canvas = GetDC(raw);
        CHECK(SetPixelFormat(canvas, ChoosePixelFormat(canvas, &wanted), &wanted));
        const HGLRC context = wglCreateContext(canvas);
        CHECK(wglMakeCurrent(canvas, context));
        return context;
    }
};

// As hosts write it: it knows no function of GL 1.1.
const kakan_gl_host_desc plain_loader = {
    sizeof plain_loader, 0,
    [](const char* name, void*) { return reinterpret_cast<void*>(wglGetProcAddress(name)); }, nullptr};

// Draws until the window has `corner` in its top left quarter, and blue elsewhere.
void show(Scene& scene, const Window& window, Color corner, const std::function<void()>& after = [] {}) {
    const int width = scene.width, height = scene.height;
    eventually([&] {
        scene.target(blue);
        scene.rect(0, 0, width / 2, height / 2, corner);
        CHECK_EQ(scene.frame().at(0, 0), corner);
        after();
        return window.at(width / 2 - 1, height / 2 - 1) == corner && window.at(width / 2, 0) == blue &&
               window.at(0, height / 2) == blue && window.at(width - 1, height - 1) == blue;
    });
}

} // namespace

long count_threads() {
    const HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread{};
    thread.dwSize = sizeof thread;
    long count = 0;
    for (BOOL found = Thread32First(all, &thread); found; found = Thread32Next(all, &thread))
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    return CloseHandle(all), count;
}

const kakan_gl_host_desc* lent_gl() {
    static const HGLRC context = (new Window(0, 8, 8, 0))->start_gl();
    return context ? &plain_loader : nullptr;
}

CASE(win32, a_window_shows_the_frame_through_a_resize_and_a_minimise) {
    const Window window(0, 64, 48);
    Scene scene(64, 48, 0, window.tweak());
    show(scene, window, red);
    for (const int width : {0, 120}) {
        MoveWindow(window.raw, 0, 0, width, width / 2, FALSE);
        scene.context.repeat();
        scene.context.surface().resize(uint32_t(width), uint32_t(width / 2));
        scene.context.surface().set_vsync(KAKAN_VSYNC_OFF);
        scene.context.repeat();
    }
    scene.width = 120, scene.height = 60;
    show(scene, window, green);
}

CASE(win32, one_window_takes_each_backend_in_turn) {
    const Window window(0, 64, 48);
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN, window.tweak());
    auto device = kakan::desc<kakan_device_desc>();
    // Not back to GL: Wine 8 then shows nothing.
    const std::pair<uint32_t, Color> steps[] = {
        {KAKAN_BACKEND_GL, red}, {KAKAN_BACKEND_GL21, yellow}, {KAKAN_BACKEND_VULKAN, green}};
    for (const auto& [next, color] : steps) {
        device.backend = next;
        scene.context.change_device(device);
        show(scene, window, color);
    }
}

CASE(win32, a_window_that_is_gone_or_of_another_system_is_refused) {
    Scene scene(8, 8);
    auto desc = kakan::desc<kakan_surface_desc>();
    desc.width = desc.height = 8;
    Window(0, 8, 8, 0).describe(desc);
    const kakan::Surface gone(scene.context, desc);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_WINDOW), "Windows does not know");
    desc.window_system = KAKAN_WINDOW_X11;
    CHECK_THROWS(kakan::Surface(scene.context, desc), KAKAN_ERROR_UNSUPPORTED, "only KAKAN_WINDOW_WIN32");
    scene.target(), scene.rect(0, 0, 8, 8, red);
    CHECK_EQ(scene.frame().count(red), 64);
}

CASE(win32, a_context_outlives_the_thread_that_made_it) {
    std::unique_ptr<Scene> scene;
    std::thread([&] { scene = std::make_unique<Scene>(8, 8), scene->frame(); }).join();
    scene->target(), scene->rect(0, 0, 8, 8, red);
    CHECK_EQ(scene->frame().count(red), 64);
}

CASE(wgl, kakans_context_stays_current_until_a_flush_or_another_thread_takes_the_window) {
    const Window window(0, 64, 48);
    Scene scene(64, 48, 0, window.tweak());
    for (int frame = 0; frame < 3; frame++) show(scene, window, red);
    CHECK(wglGetCurrentContext());
    scene.context.flush();
    CHECK(!wglGetCurrentContext());
    for (int frame = 0; frame < 3; frame++) show(scene, window, red);
    std::atomic<bool> is_done = false;
    std::thread other([&] { show(scene, window, green), is_done = true; });
    eventually([&] { return take_messages(), is_done.load(); });
    other.join();
    show(scene, window, yellow);
}

CASE(wgl, the_hosts_context_is_lent_with_wglGetProcAddress_alone) {
    const Window window(0, 64, 48);
    window.start_gl();
    glClearColor(1, 1, 0, 1);
    Scene scene(64, 48, 0, [](kakan_context_desc& desc, kakan_surface_desc& surface) {
        desc.gl = &plain_loader, surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
    });
    show(scene, window, red, [] { SwapBuffers(wglGetCurrentDC()); });
    float clear[4];
    glGetFloatv(GL_COLOR_CLEAR_VALUE, clear);
    CHECK(clear[0] == 1 && clear[2] == 0);
}

CASE(wgl, a_window_keeps_the_pixel_format_that_the_host_gave_it_and_the_hosts_context_comes_back) {
    const Window window(0, 64, 48), bare(100, 8, 8);
    const HGLRC hosts = window.start_gl();
    const int format = GetPixelFormat(wglGetCurrentDC());
    Scene scene(64, 48, 0, window.tweak());
    show(scene, window, red);
    CHECK(wglGetCurrentContext() == hosts && GetPixelFormat(wglGetCurrentDC()) == format);
    auto desc = kakan::desc<kakan_surface_desc>();
    desc.width = desc.height = 8;
    bare.describe(desc);
    const kakan::Surface second(scene.context, desc);
    scene.context.flush();
    second.check_state();
    CHECK_EQ(GetPixelFormat(GetDC(bare.raw)), format);
}

CASE(win32, a_path_may_have_any_letters) {
    const std::filesystem::path folder = L"\u043C\u043E\u044F \u65E5\u672C \U0001F3AE";
    std::filesystem::create_directory(folder);
    Scene scene(8, 8);
    scene.target(), scene.rect(0, 0, 8, 8, red);
    scene.frame();
    const std::string path = folder.u8string() + "\\a.png";
    scene.context.surface().save_png(path.c_str());
    CHECK(GetFileAttributesW((folder / "a.png").c_str()) != INVALID_FILE_ATTRIBUTES);
    auto file = kakan::desc<kakan_image_file_desc>();
    file.path = path.c_str();
    const kakan::Texture loaded(scene.context, file);
    eventually([&] { return scene.context.flush(), loaded.state() != KAKAN_RESOURCE_PENDING; });
    CHECK_EQ(scene.read(loaded, 8, 8).count(red), 64);
}
