// What really shows in an X11 window.

#include "../strict_vulkan.h"
#include "swap.hpp"
#include "world.hpp"

#include <dlfcn.h>

#include "window.hpp"

CASE(window, a_window_shows_the_frame_through_resizes_and_changes_of_vsync) {
    const HostWindow window(0, 64, 48);
    Scene scene(64, 48, 0, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue, 6));
    const kakan_stats before = scene.stats();
    const Picture steady = draw_marked(scene, green, 30);
    CHECK_EQ(scene.stats().device_waits, before.device_waits);
    CHECK_EQ(scene.stats().heap_allocations, before.heap_allocations);
    CHECK_SAME(window, steady);
    CHECK_SAME(scene.read(), steady);

    uint32_t vsync = KAKAN_VSYNC_ON;
    for (auto [width, height] : {std::pair{129, 66}, {20, 90}, {21, 90}}) {
        XResizeWindow(window.display, window.id, unsigned(width), unsigned(height));
        XSync(window.display, False);
        // A host may well draw before it hears of the new size.
        draw_marked(scene, red);
        scene.context.surface().resize(uint32_t(scene.width = width), uint32_t(scene.height = height));
        scene.context.surface().set_vsync(vsync ^= 1);
        CHECK_SAME(window, draw_marked(scene, yellow));
    }
}

CASE(window, drawing_resumes_after_a_window_was_minimised_or_hidden) {
    const HostWindow window(0, 32, 32);
    Scene scene(32, 32, 0, [&](auto&, auto& surface) { window.describe(surface); });
    draw_marked(scene, red);
    scene.context.surface().resize(0, 0);
    draw_marked(scene, red);
    scene.context.surface().resize(32, 32);
    CHECK_SAME(window, draw_marked(scene, green));

    XUnmapWindow(window.display, window.id);
    XSync(window.display, False);
    for (int tenth = 0; tenth < 50; tenth++) {
        draw_marked(scene, red, 1);
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    XMapWindow(window.display, window.id);
    XSync(window.display, False);
    CHECK_SAME(window, draw_marked(scene, blue));
}

CASE(window, a_second_window_comes_and_goes) {
    const HostWindow first(0, 32, 32);
    Scene scene(32, 32, 0, [&](auto&, auto& surface) { first.describe(surface); });
    for (Color color : {red, green}) {
        const HostWindow second(100, 16, 8);
        kakan_surface_desc desc = {sizeof desc, 0, 16, 8, 0, 0, 0, 0, 0, nullptr, "second"};
        second.describe(desc);
        kakan::Surface surface(scene.context, desc);
        scene.recorder.new_target({sizeof(kakan_target_desc), 0, surface, {}, {}, {}, "", 0, 0, 0, 0, 0});
        scene.recorder.draw(scene.quad, place(-1, -1, 2, 2).data(), color.floats().data());
        CHECK_SAME(first, draw_marked(scene, blue, 1));
        CHECK_SAME(second, Picture(16, 8, color));
        surface = {};
        scene.context.flush();
    }
    CHECK_SAME(first, draw_marked(scene, yellow));
}

CASE(window, a_window_that_closes_too_early_or_never_existed_costs_only_itself) {
    const HostWindow first(0, 32, 32);
    Scene scene(32, 32, 0, [&](auto&, auto& surface) { first.describe(surface); });
    kakan_surface_desc desc = {sizeof desc, 0, 16, 8, 0, 0, 0, 0, 0, nullptr, "second"};
    auto second = std::make_optional<HostWindow>(100, 16, 8);
    second->describe(desc);
    const kakan::Surface orphan(scene.context, desc);
    for (int frame = 0; frame < 6; frame++) {
        if (frame == 2) second.reset();
        scene.recorder.new_target({sizeof(kakan_target_desc), 0, orphan, {}, {}, {}, "", 0, 0, 0, 0, 0});
        scene.recorder.draw(scene.quad);
        scene.context.submit({scene.recorder});
        const kakan_status status = kakan_frame_render(scene.context, 0);
        CHECK(status == KAKAN_OK || (frame >= 2 && status == KAKAN_ERROR_WINDOW));
    }
    CHECK_SAME(first, draw_marked(scene, green));

    desc.window += 12345;
    const kakan::Surface unknown(scene.context, desc);
    CHECK_SAME(first, draw_marked(scene, blue));
    scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_WINDOW);
}

CASE(window, a_window_stays_through_a_change_of_backend_and_a_loss) {
    const HostWindow window(0, 64, 48);
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue));
    auto device = kakan::desc<kakan_device_desc>();
    device.backend = backend == KAKAN_BACKEND_VULKAN ? KAKAN_BACKEND_GL : KAKAN_BACKEND_VULKAN;
    scene.context.change_device(device);
    CHECK_SAME(window, draw_marked(scene, green));
    device.backend = backend;
    scene.context.change_device(device);
    CHECK_SAME(window, draw_marked(scene, red));
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    CHECK_SAME(window, draw_marked(scene, yellow, 1));
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);
}

CASE(swaps_window, a_window_stays_through_a_hot_swap) {
    const HostWindow window(0, 64, 48);
    Scene scene(64, 48, 0, [&](auto&, auto& surface) { window.describe(surface); });
    for (const Color color : {blue, green, red}) {
        CHECK_SAME(window, draw_marked(scene, color));
        swap_builds(scene);
    }
}

CASE(strict_window, a_window_outlasts_every_answer_of_its_swapchain) {
    Strict& device = strict_device();
    const HostWindow window(0, 32, 24);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue));
    uint8_t shade = 0;
    // Gives how many swapchains it took to show a frame again.
    const auto after = [&](Script& call, VkResult result) {
        const int before = device.create_swapchain.count;
        call.result = result, call.times = 1;
        CHECK_SAME(window, draw_marked(scene, {shade += 10, 0, 0, 255}, 2));
        CHECK_EQ(call.times, 0);
        return device.create_swapchain.count - before;
    };
    for (Script* call : {&device.acquire, &device.present})
        for (VkResult result : {VK_SUBOPTIMAL_KHR, VK_ERROR_OUT_OF_DATE_KHR, VK_ERROR_SURFACE_LOST_KHR})
            CHECK_EQ(after(*call, result), 1);
    for (VkResult result : {VK_TIMEOUT, VK_NOT_READY}) CHECK_EQ(after(device.acquire, result), 0);
    scene.context.surface().set_vsync(KAKAN_VSYNC_OFF);
    CHECK_EQ(after(device.create_swapchain, VK_ERROR_OUT_OF_DATE_KHR), 2);

    // More often than there are images, each of which such a present keeps.
    device.present = {VK_ERROR_OUT_OF_DEVICE_MEMORY, 6, 0};
    for (int frame = 0; frame < 6; frame++)
        CHECK_THROWS(draw_marked(scene, red, 1), KAKAN_ERROR_OUT_OF_MEMORY, "");
    CHECK_SAME(window, draw_marked(scene, green, 1));
    device.acquire = {VK_ERROR_SURFACE_LOST_KHR, 2, 0};
    CHECK_THROWS(draw_marked(scene, red, 1), KAKAN_ERROR_WINDOW, "lost the window");
    CHECK_SAME(window, draw_marked(scene, yellow, 1));
}

CASE(strict_window, a_swapchain_that_stays_suboptimal_is_made_anew_only_for_a_new_size) {
    Strict& device = strict_device();
    device.acquire = device.present = {VK_SUBOPTIMAL_KHR, 1000, 0};
    const HostWindow window(0, 32, 24);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue, 10));
    CHECK_EQ(device.create_swapchain.count, 2);
    XResizeWindow(window.display, window.id, 64, 48);
    XSync(window.display, False);
    for (int frame = 0; frame < 10; frame++)
        scene.target(green), scene.rect(0, 0, 32, 24, green), scene.frame();
    CHECK_SAME(window, Picture(64, 48, green));
    CHECK_EQ(device.create_swapchain.count, 4);
}

CASE(strict_window, nvidias_driver_stays_loaded_for_when_the_display_closes) {
    const HostWindow window(0, 32, 24);
    for (const auto& [vendor, left] : {std::pair{0x1002u, 0}, {0x10DEu, 1}, {0x10DEu, 1}}) {
        strict_device().vendor = vendor;
        Scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
        CHECK_EQ(strict_device().instances, left);
    }
}

CASE(strict_window, a_window_may_have_no_size_or_leave_its_size_to_kakan) {
    Strict& device = strict_device();
    const VkExtent2D none = {0, 0}, any = {UINT32_MAX, UINT32_MAX};
    device.extent = &none;
    const HostWindow window(0, 32, 24);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
    const Picture unseen = draw_marked(scene, red);
    CHECK_SAME(scene.read(), unseen);
    CHECK_EQ(device.create_swapchain.count, 0);
    device.extent = &any;
    CHECK_SAME(window, draw_marked(scene, green, 1));
    device.extent = &none, device.acquire = {VK_ERROR_OUT_OF_DATE_KHR, 1, 0};
    draw_marked(scene, red);
    device.extent = nullptr;
    CHECK_SAME(window, draw_marked(scene, blue, 1));
    CHECK_EQ(device.create_swapchain.count, 2);
}

CASE(strict_window, a_device_that_cannot_copy_to_the_window_is_passed_over) {
    strict_device().cannot_copy = true;
    const HostWindow window(0, 32, 24);
    backend = KAKAN_BACKEND_GL;
    Scene scene(32, 24, 0, [&](auto& context, auto& surface) {
        context.backend = KAKAN_BACKEND_AUTO, window.describe(surface);
    });
    CHECK_HAS(scene.context.info().passed_over, "cannot copy to the window");
    CHECK_SAME(window, draw_marked(scene, blue));
}

CASE(strict_window, a_backend_that_starts_and_cannot_present_is_passed_over) {
    const HostWindow window(0, 32, 24);
    backend = KAKAN_BACKEND_GL;
    for (Script* call : {&strict_device().create_swapchain, &strict_device().present}) {
        *call = {VK_ERROR_OUT_OF_DEVICE_MEMORY, 1, 0};
        Scene scene(32, 24, 0, [&](auto& context, auto& surface) {
            context.backend = KAKAN_BACKEND_AUTO, window.describe(surface);
        });
        CHECK_HAS(
            scene.context.info().passed_over,
            "vulkan: it started, but cannot show the window: Vulkan answered ERROR_OUT_OF_DEVICE_MEMORY");
        CHECK_SAME(window, draw_marked(scene, call == &strict_device().present ? green : blue));
    }
}

CASE(own_window, a_host_can_use_glx_between_frames) {
    void* glx = dlopen("libGLX.so.0", RTLD_NOW);
    CHECK(glx);
    const auto choose =
        reinterpret_cast<XVisualInfo* (*)(Display*, int, const int*)>(dlsym(glx, "glXChooseVisual"));
    const auto create =
        reinterpret_cast<void* (*)(Display*, XVisualInfo*, void*, int)>(dlsym(glx, "glXCreateContext"));
    const auto make_current =
        reinterpret_cast<int (*)(Display*, Window, void*)>(dlsym(glx, "glXMakeCurrent"));
    const HostWindow window(0, 32, 24), hosts(100, 8, 8);
    const int rgba[] = {4, 0};
    void* context = create(window.display, choose(window.display, 0, rgba), nullptr, 1);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
    for (int round = 0; round < 3; round++) {
        CHECK_SAME(window, draw_marked(scene, round % 2 ? blue : green));
        CHECK(make_current(window.display, hosts.id, context) && make_current(window.display, 0, nullptr));
    }
}

CASE(window, another_thread_takes_over_the_window_from_one_that_lives_on_or_has_ended) {
    XInitThreads();
    const HostWindow window(0, 32, 24);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue, 5));
    std::thread([&] { CHECK_SAME(window, draw_marked(scene, green, 40)); }).join();
    CHECK_SAME(window, draw_marked(scene, red, 40));
}

CASE(strict_window, a_display_on_its_side_turns_the_picture_itself) {
    strict_device().is_turned = true;
    const HostWindow window(0, 32, 24);
    Scene scene(32, 24, KAKAN_CONTEXT_QUIET, [&](auto&, auto& surface) { window.describe(surface); });
    CHECK_SAME(window, draw_marked(scene, blue));
    // Validation remarks on what that costs.
    for (const kakan_event& fault : scene.take_faults()) CHECK_HAS(fault.message, "preTransform");
}
