// kakan on the host's Vulkan device, under the host's own validation.

#include <vulkan/vulkan.h>

#include "compute.hpp"
#include "harness.hpp"

namespace {

#define VK(call) CHECK_EQ(call, VK_SUCCESS)

template <class Info>
Info info(VkStructureType type) {
    Info result{};
    result.sType = type;
    return result;
}

constexpr VkImageLayout home = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

// A device with one 8x8 BGRA image, and a buffer to read that into.
struct HostVulkan {
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkImage image;
    VkBuffer buffer;
    VkDeviceMemory memories[2];
    kakan_vulkan_host_desc desc;

    explicit HostVulkan(VkFormat format = VK_FORMAT_B8G8R8A8_UNORM) {
        const char *layer = "VK_LAYER_KHRONOS_validation",
                   *extensions[] = {"VK_EXT_debug_utils", "VK_EXT_validation_features"};
        const auto check = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
        const VkValidationFeaturesEXT features = {
            VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1, &check, 0, nullptr};
        const VkApplicationInfo application = {
            VK_STRUCTURE_TYPE_APPLICATION_INFO, nullptr, "host", 0, nullptr, 0, VK_API_VERSION_1_1};
        const VkInstanceCreateInfo instance_info = {
            VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, &features, 0, &application, 1, &layer, 2, extensions};
        VK(vkCreateInstance(&instance_info, nullptr, &instance));
        auto listen =
            info<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
        listen.messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
        listen.messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
        listen.pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data,
                                    void*) -> VkBool32 { fail(__FILE__, __LINE__, data->pMessage); };
        VK(PFN_vkCreateDebugUtilsMessengerEXT(vkGetInstanceProcAddr(
            instance, "vkCreateDebugUtilsMessengerEXT"))(instance, &listen, nullptr, &messenger));

        uint32_t one = 1;
        CHECK(vkEnumeratePhysicalDevices(instance, &one, &physical) >= 0);
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue_info = {
            VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        const VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                                nullptr,
                                                0,
                                                1,
                                                &queue_info,
                                                0,
                                                nullptr,
                                                0,
                                                nullptr,
                                                nullptr};
        VK(vkCreateDevice(physical, &device_info, nullptr, &device));
        vkGetDeviceQueue(device, 0, 0, &queue);
        const auto pool_info = info<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
        VK(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
        desc = {sizeof desc, 0,    reinterpret_cast<void*>(vkGetInstanceProcAddr), instance, physical,
                device,      queue};

        auto image_info = info<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
        image_info.imageType = VK_IMAGE_TYPE_2D, image_info.format = format, image_info.extent = {8, 8, 1};
        image_info.mipLevels = image_info.arrayLayers = 1, image_info.samples = VK_SAMPLE_COUNT_1_BIT;
        image_info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                           VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
        const VkBufferCreateInfo buffer_info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 256,
                                                VK_BUFFER_USAGE_TRANSFER_DST_BIT,     {},      0, nullptr};
        VK(vkCreateImage(device, &image_info, nullptr, &image));
        VK(vkCreateBuffer(device, &buffer_info, nullptr, &buffer));
        VkMemoryRequirements needs;
        vkGetImageMemoryRequirements(device, image, &needs);
        VK(vkBindImageMemory(device, image, memories[0] = allocate(needs, 0), 0));
        vkGetBufferMemoryRequirements(device, buffer, &needs);
        VK(vkBindBufferMemory(device, buffer,
                              memories[1] = allocate(needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT), 0));
    }

    ~HostVulkan() {
        vkDestroyImage(device, image, nullptr), vkDestroyBuffer(device, buffer, nullptr),
            vkDestroyCommandPool(device, pool, nullptr);
        for (VkDeviceMemory memory : memories) vkFreeMemory(device, memory, nullptr);
        // Validation names anything of kakan's that is left.
        vkDestroyDevice(device, nullptr);
        PFN_vkDestroyDebugUtilsMessengerEXT(
            vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
        VkPhysicalDeviceMemoryProperties kinds;
        vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
        VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, 0};
        for (uint32_t& i = request.memoryTypeIndex;
             !(needs.memoryTypeBits >> i & 1) || (kinds.memoryTypes[i].propertyFlags & flags) != flags;)
            i++;
        VkDeviceMemory memory;
        VK(vkAllocateMemory(device, &request, nullptr, &memory));
        return memory;
    }

    // It does not wait: kakan's own barriers must order the two.
    void submit(const std::function<void(VkCommandBuffer)>& record) {
        const VkCommandBufferAllocateInfo request = {
            VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, {}, 1};
        const auto begin = info<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
        VkCommandBuffer commands;
        VK(vkAllocateCommandBuffers(device, &request, &commands));
        VK(vkBeginCommandBuffer(commands, &begin));
        record(commands);
        VK(vkEndCommandBuffer(commands));
        const VkSubmitInfo work = {
            VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
        VK(vkQueueSubmit(queue, 1, &work, nullptr));
    }

    void clear(Color color) {
        submit([&](VkCommandBuffer commands) {
            VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                            nullptr,
                                            0,
                                            VK_ACCESS_TRANSFER_WRITE_BIT,
                                            VK_IMAGE_LAYOUT_UNDEFINED,
                                            VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                                            ~0u,
                                            ~0u,
                                            image,
                                            whole};
            vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                 0, 0, nullptr, 0, nullptr, 1, &barrier);
            const auto [r, g, b, a] = color.floats();
            const VkClearColorValue value = {{r, g, b, a}};
            vkCmdClearColorImage(commands, image, barrier.newLayout, &value, 1, &whole);
            barrier.oldLayout = std::exchange(barrier.newLayout, home),
            barrier.srcAccessMask = std::exchange(barrier.dstAccessMask, 0);
            vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 0, 0, nullptr, 0, nullptr, 1, &barrier);
        });
    }

    Picture read() {
        submit([&](VkCommandBuffer commands) {
            const VkBufferImageCopy all = {0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {8, 8, 1}};
            const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                             VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
            vkCmdCopyImageToBuffer(commands, image, home, buffer, 1, &all);
            vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                                 &to_host, 0, nullptr, 0, nullptr);
        });
        VK(vkQueueWaitIdle(queue));
        Picture picture(8, 8);
        void* mapped;
        VK(vkMapMemory(device, memories[1], 0, 256, 0, &mapped));
        std::memcpy(picture.pixels.data(), mapped, 256);
        vkUnmapMemory(device, memories[1]);
        for (Color& pixel : picture.pixels) std::swap(pixel.r, pixel.b);
        return picture;
    }
};

} // namespace

CASE(vulkan, kakan_draws_into_and_samples_an_image_of_the_hosts_device) {
    HostVulkan host;
    Scene scene(8, 8, 0, [&](auto& context, auto&) {
        context.backend = KAKAN_BACKEND_AUTO, context.vulkan = &host.desc;
    });
    kakan_native_texture_desc desc = {
        sizeof desc,          8,           8, KAKAN_FORMAT_BGRA8, KAKAN_TEXTURE_TARGET, home,
        uint64_t(host.image), "swapchain", 0};
    const auto image = kakan::Texture::borrow(scene.context, desc);
    for (Color color : {red, blue, yellow}) {
        host.clear(color);
        scene.target(std::nullopt, image);
        scene.rect(0, 0, 3, 2, {10, 100, 200, 255});
        scene.target(black);
        scene.show(image);
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
        const Picture expected = Picture(8, 8, color).fill(0, 0, 3, 2, {10, 100, 200, 255});
        CHECK_SAME(host.read(), expected);
        CHECK_SAME(scene.read(), expected);
        CHECK_SAME(scene.read(image, 8, 8), expected);
        CHECK_SAME(host.read(), expected);
    }

    // Undefined, for depth, and none at all.
    for (const uint32_t layout : {0, 3, 12345}) {
        desc.vulkan_layout = layout;
        CHECK_THROWS(kakan::Texture::borrow(scene.context, desc), KAKAN_ERROR_INVALID_VALUE,
                     text("vulkan_layout is ", layout).c_str());
    }
    host.desc.queue_family = 99;
    CHECK_THROWS(Scene(1, 1, 0, [&](auto& context, auto&) { context.vulkan = &host.desc; }),
                 KAKAN_ERROR_INVALID_VALUE, "queue_family is 99");
}

CASE(vulkan, the_hosts_device_computes_and_counts_with_no_optional_feature) {
    HostVulkan host;
    Scene scene(3, 1, 0, [&](auto& context, auto&) { context.vulkan = &host.desc; });
    Simulation simulation(scene);
    CHECK_SAME(simulation.frame(), simulation.after(1));
    const kakan::Query query(scene.context);
    scene.target(), scene.recorder.set_query(query), scene.rect(0, 0, 1, 1, red);
    CHECK_THROWS(scene.recorder.set_raster(KAKAN_RASTER_WIREFRAME), KAKAN_ERROR_UNSUPPORTED, "WIREFRAME");
    scene.frame(), scene.context.flush();
    CHECK(query.get().value().samples > 0 && !scene.has(KAKAN_FEATURE_OCCLUSION_COUNTS));
}

CASE(vulkan, an_srgb_image_of_the_hosts_is_encoded_when_drawn_and_decoded_when_sampled) {
    HostVulkan host(VK_FORMAT_B8G8R8A8_SRGB);
    Scene scene(8, 8, 0, [&](auto& context, auto&) { context.vulkan = &host.desc; });
    const auto image = kakan::Texture::borrow(
        scene.context, {sizeof(kakan_native_texture_desc), 8, 8, KAKAN_FORMAT_BGRA8_SRGB,
                        KAKAN_TEXTURE_TARGET, home, uint64_t(host.image), nullptr, 0});
    const Color linear{13, 55, 128, 255}, encoded{64, 128, 188, 255};
    host.clear(red);
    scene.target(std::nullopt, image), scene.rect(0, 0, 3, 2, linear);
    scene.target(), scene.show(image);
    CHECK_SAME(scene.frame(), Picture(8, 8, red).fill(0, 0, 3, 2, linear), 1);
    CHECK_SAME(host.read(), Picture(8, 8, red).fill(0, 0, 3, 2, encoded), 1);
    CHECK_SAME(scene.read(image, 8, 8), host.read());
}

CASE(vulkan, kakans_pictures_leave_the_hosts_device_and_a_snapshot_names_the_hosts_image) {
    HostVulkan host;
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN, [&](auto& context, auto&) { context.vulkan = &host.desc; });
    scene.target(blue);
    scene.rect(0, 0, 3, 2, red, -0.5f);
    scene.frame();
    {
        const auto image = kakan::Texture::borrow(
            scene.context, {sizeof(kakan_native_texture_desc), 8, 8, KAKAN_FORMAT_BGRA8, KAKAN_TEXTURE_TARGET,
                            home, uint64_t(host.image), "swapchain", 0});
        scene.context.flush();
        scene.context.save("saved.kakan");
        scene.context.flush();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_UNSUPPORTED),
                  "the picture of texture \"swapchain\" is not kept");
    }
    scene.context.flush();
    scene.context.change_device({sizeof(kakan_device_desc), KAKAN_BACKEND_GL, nullptr, nullptr, nullptr});
    scene.target(std::nullopt);
    scene.rect(0, 0, 8, 1, green);
    CHECK_SAME(scene.frame(), Picture(8, 8, blue).fill(0, 0, 8, 1, green).fill(0, 0, 3, 2, red));
}
