// Changing the device, losing it, and running out of its memory.

#include <dlfcn.h>

#include "host_gl.hpp"
#include "world.hpp"

namespace {

kakan_device_desc device(uint32_t kind) {
    auto desc = kakan::desc<kakan_device_desc>();
    desc.backend = kind;
    return desc;
}

// Sets a fault after this many calls, or with -1 none, and says whether the last one never came.
using Injector = std::function<bool(Scene&, int)>;

// Has each call in turn fail, in the creation of a world and its first frame. A host that makes
// its resources again is then always back at the right picture; after a loss, even one that doesn't.
void fail_each_call(bool is_loss, const Injector& inject) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    const Picture expected = World(scene).first_frame();
    for (int calls = 0;; calls++) {
        // With no cache left, each round makes the same calls.
        scene.context.change_device(device(backend));
        World world(scene);
        inject(scene, calls);
        world.paint();
        world.record();
        scene.context.submit({scene.recorder});
        Picture picture(64, 48);
        kakan_status status = kakan_frame_render(scene.context, 0);
        if (status == KAKAN_OK)
            status = kakan_surface_read(scene.context.surface(), picture.pixels.data(), 64 * 48 * 4, 0);
        const bool never_came = inject(scene, -1);
        kakan_context_flush(scene.context);
        const std::vector<kakan_event> faults = scene.take_faults();
        if (never_came && faults.empty() && status == KAKAN_OK) {
            CHECK_SAME(picture, expected);
            CHECK(calls > 20);
            return;
        }
        CHECK(status == KAKAN_OK || (!is_loss && status == KAKAN_ERROR_OUT_OF_MEMORY));
        for (const kakan_event& fault : faults) {
            const bool follows =
                fault.status == KAKAN_ERROR_OUT_OF_MEMORY || fault.status == KAKAN_ERROR_RESOURCE_FAILED;
            if (fault.kind != KAKAN_EVENT_DEVICE_LOST && (is_loss || !follows))
                fail(__FILE__, __LINE__, text("after ", calls, " calls: ", fault.message));
        }
        // No fault goes unsaid, unless it did no harm.
        if (faults.empty() && status == KAKAN_OK) CHECK_SAME(picture, expected);
        CHECK_SAME(is_loss ? world.first_frame() : World(scene).first_frame(), expected);
    }
}

Injector in_kakan(kakan_status status) {
    return [status](Scene& scene, int calls) {
        scene.context.inject_fault(calls < 0 ? KAKAN_OK : status, uint32_t(calls));
        return true;
    };
}

Injector in_the_driver(int result) {
    const auto fail_after = reinterpret_cast<int (*)(int, int)>(dlsym(RTLD_DEFAULT, "fail_after"));
    CHECK(fail_after);
    return [=](Scene&, int calls) { return fail_after(calls, result) != 0; };
}

} // namespace

CASE(own, a_loss_at_any_backend_call_is_recovered_from) {
    fail_each_call(true, in_kakan(KAKAN_ERROR_DEVICE_LOST));
}

CASE(own, no_memory_at_any_backend_call_is_a_clean_error) {
    fail_each_call(false, in_kakan(KAKAN_ERROR_OUT_OF_MEMORY));
}

// These are VK_ERROR_DEVICE_LOST and VK_ERROR_OUT_OF_DEVICE_MEMORY.
CASE(faulty, a_loss_at_any_vulkan_call_is_recovered_from) { fail_each_call(true, in_the_driver(-4)); }

CASE(faulty, no_memory_at_any_vulkan_call_is_a_clean_error) { fail_each_call(false, in_the_driver(-2)); }

CASE(own, a_loss_takes_only_what_targets_drew) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    Picture expected = world.first_frame();
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    CHECK_SAME(world.frame(), expected.fill(16, 0, 16, 16, nothing));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST), "injected");
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEVICE_CHANGED), 1);
}

CASE(own, without_retain_a_loss_is_final_but_clean) {
    Scene scene(64, 48);
    World world(scene);
    world.first_frame();
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    CHECK_THROWS(world.frame(), KAKAN_ERROR_DEVICE_LOST, "KAKAN_CONTEXT_RETAIN");
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);
    CHECK_THROWS(scene.read(), KAKAN_ERROR_DEVICE_LOST, "");
    CHECK_THROWS(scene.context.change_device(device(backend)), KAKAN_ERROR_NOT_RETAINED, "");
    CHECK_THROWS(scene.context.inject_fault(KAKAN_BUSY), KAKAN_ERROR_INVALID_VALUE, "status is 1");
}

CASE(own, a_read_back_fails_if_its_picture_was_lost) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN);
    scene.target(red), scene.rect(0, 0, 1, 1, red), scene.frame();
    const kakan::Readback readback(scene.context.surface());
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    scene.context.flush();
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);
    scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_DEVICE_LOST);
    CHECK_THROWS(readback.get(), KAKAN_ERROR_DEVICE_LOST, "lost");
}

CASE(gl, after_a_loss_the_host_lends_a_new_context) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    const Picture expected = world.first_frame();
    const kakan::Texture exported = scene.make_target(1, 1);
    auto native = kakan::desc<kakan_native_texture_desc>();
    native.width = native.height = 1, native.native = exported.gl_name();
    const kakan::Texture imported = kakan::Texture::borrow(scene.context, native);
    scene.context.flush();
    auto mistyped = device(KAKAN_BACKEND_VULKAN);
    mistyped.gl = &HostGl::shared().desc;
    CHECK_THROWS(scene.context.change_device(mistyped), KAKAN_ERROR_INVALID_VALUE, "not what the host lends");
    CHECK_SAME(world.frame(), expected);
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    CHECK_THROWS(world.frame(), KAKAN_ERROR_DEVICE_LOST, "kakan_context_change_device");
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);

    auto desc = device(backend);
    desc.gl = &HostGl::shared().desc;
    scene.context.change_device(desc);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_DEVICE_LOST), "no longer in use");
    CHECK_SAME(world.first_frame(), expected);
}

CASE(vulkan, the_backend_changes_with_the_pictures_and_the_queue) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    const Picture expected = world.first_frame();
    for (const uint32_t next :
         {KAKAN_BACKEND_GL, KAKAN_BACKEND_GLES2, KAKAN_BACKEND_VULKAN, KAKAN_BACKEND_GL21}) {
        world.record();
        scene.context.submit({scene.recorder});
        scene.context.change_device(device(next));
        CHECK_EQ(scene.context.info().backend, next);
        CHECK_SAME(scene.read(), expected, 3);
        CHECK(scene.context.render());
        CHECK_SAME(scene.read(), expected, 3);
    }
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEVICE_CHANGED), 4);
}

CASE(vulkan, a_change_that_fails_loses_nothing) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    World world(scene);
    const Picture expected = world.first_frame();
    const kakan::Texture smooth = scene.make_target(4, 4, KAKAN_FORMAT_RGBA8, 4);
    scene.context.flush();
    CHECK_THROWS(scene.context.change_device(device(KAKAN_BACKEND_GLES2)), KAKAN_ERROR_UNSUPPORTED,
                 "max_samples is 1");
    scene.context.inject_fault(KAKAN_ERROR_OUT_OF_MEMORY, 5);
    CHECK_THROWS(scene.context.change_device(device(KAKAN_BACKEND_GL)), KAKAN_ERROR_OUT_OF_MEMORY,
                 "injected");
    CHECK_EQ(scene.context.info().backend, KAKAN_BACKEND_VULKAN);
    CHECK_SAME(world.frame(), expected);
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEVICE_CHANGED), 0);
}
