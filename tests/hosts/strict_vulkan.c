// A layer that makes lavapipe pose as about the least that Vulkan 1.1 allows, with the memory of a
// graphics card and a queue family that only presents. The stand-in for the loader puts it below
// validation, which so holds kakan to all of that. What validation cannot know is checked here.

#include "strict_vulkan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

Strict strict;

#define OF_INSTANCE(X)                           \
    X(vkCreateDevice)                            \
    X(vkDestroyInstance)                         \
    X(vkEnumerateDeviceExtensionProperties)      \
    X(vkGetPhysicalDeviceFeatures)               \
    X(vkGetPhysicalDeviceFormatProperties)       \
    X(vkGetPhysicalDeviceFormatProperties2)      \
    X(vkGetPhysicalDeviceImageFormatProperties)  \
    X(vkGetPhysicalDeviceMemoryProperties)       \
    X(vkGetPhysicalDeviceProperties)             \
    X(vkGetPhysicalDeviceProperties2)            \
    X(vkGetPhysicalDeviceQueueFamilyProperties)  \
    X(vkGetPhysicalDeviceSurfaceCapabilitiesKHR) \
    X(vkGetPhysicalDeviceSurfacePresentModesKHR) \
    X(vkGetPhysicalDeviceSurfaceSupportKHR)      \
    X(vkDestroySurfaceKHR)
#define OF_DEVICE(X)                 \
    X(vkAcquireNextImageKHR)         \
    X(vkAllocateMemory)              \
    X(vkCreatePipelineCache)         \
    X(vkCreateRenderPass)            \
    X(vkCreateSwapchainKHR)          \
    X(vkDestroySwapchainKHR)         \
    X(vkGetBufferMemoryRequirements) \
    X(vkGetDeviceQueue)              \
    X(vkGetImageMemoryRequirements)  \
    X(vkMapMemory)                   \
    X(vkQueuePresentKHR)             \
    X(vkQueueWaitIdle)

#define DECLARE(name) static PFN_##name next_##name;
OF_INSTANCE(DECLARE)
OF_DEVICE(DECLARE)
DECLARE(vkGetInstanceProcAddr)
DECLARE(vkGetDeviceProcAddr)

static void require(int holds, const char* mistake) {
    if (!holds) fprintf(stderr, "the strict device: %s\n", mistake), _Exit(1);
}

static VkResult play(Script* script) {
    script->count++;
    return script->times > 0 ? (script->times--, script->result) : VK_SUCCESS;
}

// Answers either half of an enumeration.
static void list(const void* items, uint32_t length, size_t size, uint32_t* count, void* into) {
    if (!into || *count > length) *count = length;
    if (into) memcpy(into, items, *count * size);
}

// Limits, features and formats

static void own_vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* all) {
    next_vkGetPhysicalDeviceProperties(device, all);
    VkPhysicalDeviceLimits* it = &all->limits;
    all->apiVersion = VK_API_VERSION_1_1;
    if (strict.vendor) all->vendorID = strict.vendor;
    // All else could be 4096 too, but then no limit would differ from the others.
    it->maxImageDimension2D = it->maxFramebufferWidth = it->maxFramebufferHeight = 8192;
    it->maxViewportDimensions[0] = it->maxViewportDimensions[1] = 8192;
    it->viewportBoundsRange[0] = -16384, it->viewportBoundsRange[1] = 16383;
    it->maxImageDimensionCube = it->maxMemoryAllocationCount = 4096;
    it->maxImageArrayLayers = it->maxFramebufferLayers = 256;
    it->maxUniformBufferRange = 16384, it->maxSamplerAllocationCount = 4000;
    it->bufferImageGranularity = 131072;
    it->minUniformBufferOffsetAlignment = it->nonCoherentAtomSize = 256;
    it->maxBoundDescriptorSets = it->maxColorAttachments = it->maxFragmentOutputAttachments = 4;
    it->maxPerStageDescriptorSamplers = it->maxPerStageDescriptorSampledImages = 16;
    it->maxDescriptorSetSamplers = it->maxDescriptorSetSampledImages = 96;
    it->maxPerStageDescriptorUniformBuffers = 12, it->maxDescriptorSetUniformBuffersDynamic = 8;
    it->maxVertexInputAttributes = it->maxVertexInputBindings = 16;
    it->maxVertexInputAttributeOffset = 2047, it->maxVertexInputBindingStride = 2048;
    it->maxVertexOutputComponents = it->maxFragmentInputComponents = 64;
    it->maxDrawIndexedIndexValue = (1 << 24) - 1, it->maxSamplerAnisotropy = 1;
    it->framebufferColorSampleCounts = it->framebufferDepthSampleCounts = it->framebufferStencilSampleCounts =
        VK_SAMPLE_COUNT_1_BIT | VK_SAMPLE_COUNT_4_BIT;
    it->timestampComputeAndGraphics = VK_FALSE;
}

static void own_vkGetPhysicalDeviceFeatures(VkPhysicalDevice device, VkPhysicalDeviceFeatures* all) {
    (void)device;
    *all = (VkPhysicalDeviceFeatures){.robustBufferAccess = VK_TRUE};
}

static void own_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* all) {
    next_vkGetPhysicalDeviceProperties2(device, all);
    for (VkBaseOutStructure* each = all->pNext; each; each = each->pNext)
        if (each->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
            ((VkPhysicalDeviceMaintenance3Properties*)each)->maxMemoryAllocationSize = 1 << 30;
}

static VkResult own_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char* layer,
                                                         uint32_t* count, VkExtensionProperties* all) {
    (void)device, (void)layer;
    const VkExtensionProperties own[] = {{VK_KHR_SWAPCHAIN_EXTENSION_NAME, 70},
                                         {"VK_KHR_portability_subset", 1}};
    return list(own, strict.is_subset ? 2 : 1, sizeof *own, count, all), VK_SUCCESS;
}

// What the specification lets a format lack, of those that kakan knows.
static VkFormatFeatureFlags optional(VkFormat format) {
    const VkFormatFeatureFlags filtered = VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
                               blended = VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT;
    switch (format) {
        case VK_FORMAT_R8_SNORM:
        case VK_FORMAT_R8G8_SNORM:
            return VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT | VK_FORMAT_FEATURE_BLIT_DST_BIT | blended;
        case VK_FORMAT_R32_SFLOAT:
        case VK_FORMAT_R32G32_SFLOAT:
        case VK_FORMAT_R32G32B32A32_SFLOAT: return filtered | blended;
        case VK_FORMAT_D16_UNORM:
        case VK_FORMAT_D32_SFLOAT: return filtered;
        case VK_FORMAT_D32_SFLOAT_S8_UINT: return VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT | filtered;
        case VK_FORMAT_R16_UNORM:
        case VK_FORMAT_X8_D24_UNORM_PACK32:
        case VK_FORMAT_D24_UNORM_S8_UINT: return ~0u;
        default: return format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK ? ~0u : 0;
    }
}

static void own_vkGetPhysicalDeviceFormatProperties(VkPhysicalDevice device, VkFormat format,
                                                    VkFormatProperties* all) {
    next_vkGetPhysicalDeviceFormatProperties(device, format, all);
    all->optimalTilingFeatures &= ~optional(format), all->linearTilingFeatures = 0;
}

static void own_vkGetPhysicalDeviceFormatProperties2(VkPhysicalDevice device, VkFormat format,
                                                     VkFormatProperties2* all) {
    own_vkGetPhysicalDeviceFormatProperties(device, format, &all->formatProperties);
}

static VkResult own_vkGetPhysicalDeviceImageFormatProperties(VkPhysicalDevice device, VkFormat format,
                                                             VkImageType type, VkImageTiling tiling,
                                                             VkImageUsageFlags usage,
                                                             VkImageCreateFlags flags,
                                                             VkImageFormatProperties* all) {
    if (optional(format) == ~0u) return VK_ERROR_FORMAT_NOT_SUPPORTED;
    const VkResult result =
        next_vkGetPhysicalDeviceImageFormatProperties(device, format, type, tiling, usage, flags, all);
    all->maxExtent.width = all->maxExtent.height = flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT ? 4096 : 8192;
    all->maxArrayLayers = 256;
    // The specification would have it multisampled too, but not every driver does.
    if (format == VK_FORMAT_R32G32B32A32_SFLOAT) all->sampleCounts = VK_SAMPLE_COUNT_1_BIT;
    return result;
}

// Memory

enum { SPILL, CARD, INCOHERENT, COHERENT, TYPES };

static void own_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                                    VkPhysicalDeviceMemoryProperties* all) {
    (void)device;
    const VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    *all =
        (VkPhysicalDeviceMemoryProperties){TYPES,
                                           {[SPILL] = {0, 1},
                                            [CARD] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                                            [INCOHERENT] = {visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
                                            [COHERENT] = {visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
                                           2,
                                           {{1u << 31, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {1u << 31, 0}}};
}

static void own_vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
    next_vkGetBufferMemoryRequirements(device, buffer, needs);
    needs->alignment = 256, needs->memoryTypeBits = (1 << TYPES) - 1;
}

static void own_vkGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements* needs) {
    next_vkGetImageMemoryRequirements(device, image, needs);
    needs->alignment = 4096, needs->memoryTypeBits = 1 << SPILL | 1 << CARD;
}

static VkResult own_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                                     const VkAllocationCallbacks* host, VkDeviceMemory* memory) {
    require(info->memoryTypeIndex != INCOHERENT, "memory that is not coherent, which kakan never flushes");
    if (info->memoryTypeIndex == CARD && strict.is_full) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    strict.spills += info->memoryTypeIndex == SPILL;
    VkMemoryAllocateInfo plain = *info;
    plain.memoryTypeIndex = 0;
    const VkResult result = play(&strict.allocate);
    return result ? result : next_vkAllocateMemory(device, &plain, host, memory);
}

static VkResult own_vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                                VkDeviceSize size, VkMemoryMapFlags flags, void** bytes) {
    const VkResult result = play(&strict.map);
    return result ? result : next_vkMapMemory(device, memory, offset, size, flags, bytes);
}

static VkResult own_vkCreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                          const VkAllocationCallbacks* host, VkPipelineCache* cache) {
    const VkResult result = info->pInitialData ? play(&strict.create_cache) : VK_SUCCESS;
    return result ? result : next_vkCreatePipelineCache(device, info, host, cache);
}

static VkResult own_vkCreateRenderPass(VkDevice device, const VkRenderPassCreateInfo* info,
                                       const VkAllocationCallbacks* host, VkRenderPass* pass) {
    for (uint32_t at = 0; at < info->attachmentCount; at++)
        strict.discards += info->pAttachments[at].storeOp == VK_ATTACHMENT_STORE_OP_DONT_CARE;
    return next_vkCreateRenderPass(device, info, host, pass);
}

// Queues. The one that presents is only another name for the one that draws.

enum { DRAWS, PRESENTS };

static struct {
    void* dispatch;
    VkQueue real;
    int is_busy;
} presenter;

static void own_vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t* count,
                                                         VkQueueFamilyProperties* all) {
    (void)device;
    const VkQueueFamilyProperties own[] = {
        [DRAWS] = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 1, 0, {1, 1, 1}},
        [PRESENTS] = {VK_QUEUE_TRANSFER_BIT, 1, 0, {0, 0, 0}}};
    list(own, 2, sizeof *own, count, all);
}

static void own_vkGetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue* queue) {
    next_vkGetDeviceQueue(device, DRAWS, index, queue);
    if (family == DRAWS) return;
    presenter.dispatch = *(void**)device, presenter.real = *queue;
    *queue = (VkQueue)&presenter;
}

static VkResult own_vkQueueWaitIdle(VkQueue queue) {
    if (queue == (VkQueue)&presenter) presenter.is_busy = 0, queue = presenter.real;
    return next_vkQueueWaitIdle(queue);
}

// Windows. A surface that is lost stays so.

static int is_lost;

static VkResult play_on_surface(Script* script) {
    const VkResult result = is_lost ? VK_ERROR_SURFACE_LOST_KHR : play(script);
    return is_lost = result == VK_ERROR_SURFACE_LOST_KHR, result;
}

static void own_vkDestroySurfaceKHR(VkInstance instance, VkSurfaceKHR surface,
                                    const VkAllocationCallbacks* host) {
    is_lost = 0, next_vkDestroySurfaceKHR(instance, surface, host);
}

static VkResult own_vkGetPhysicalDeviceSurfaceSupportKHR(VkPhysicalDevice device, uint32_t family,
                                                         VkSurfaceKHR surface, VkBool32* shows) {
    const VkResult result = next_vkGetPhysicalDeviceSurfaceSupportKHR(device, DRAWS, surface, shows);
    return *shows = *shows && family == PRESENTS, result;
}

static VkResult own_vkGetPhysicalDeviceSurfaceCapabilitiesKHR(VkPhysicalDevice device, VkSurfaceKHR surface,
                                                              VkSurfaceCapabilitiesKHR* all) {
    if (is_lost) return VK_ERROR_SURFACE_LOST_KHR;
    const VkResult result = next_vkGetPhysicalDeviceSurfaceCapabilitiesKHR(device, surface, all);
    all->minImageCount = all->maxImageCount = 2;
    if (strict.is_turned) all->currentTransform = VK_SURFACE_TRANSFORM_ROTATE_90_BIT_KHR;
    all->supportedTransforms = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR | all->currentTransform;
    all->supportedCompositeAlpha = VK_COMPOSITE_ALPHA_INHERIT_BIT_KHR;
    all->supportedUsageFlags =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | (strict.cannot_copy ? 0 : VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    if (strict.extent) {
        all->currentExtent = all->minImageExtent = all->maxImageExtent = *strict.extent;
        if (strict.extent->width == UINT32_MAX)
            all->minImageExtent = (VkExtent2D){1, 1}, all->maxImageExtent = (VkExtent2D){8192, 8192};
    }
    return result;
}

static VkResult own_vkGetPhysicalDeviceSurfacePresentModesKHR(VkPhysicalDevice device, VkSurfaceKHR surface,
                                                              uint32_t* count, VkPresentModeKHR* all) {
    (void)device, (void)surface;
    const VkPresentModeKHR only = VK_PRESENT_MODE_FIFO_KHR;
    return list(&only, 1, sizeof only, count, all), VK_SUCCESS;
}

static VkResult own_vkCreateSwapchainKHR(VkDevice device, const VkSwapchainCreateInfoKHR* info,
                                         const VkAllocationCallbacks* host, VkSwapchainKHR* swapchain) {
    require(info->preTransform == VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR, "kakan never turns its picture");
    require(info->imageSharingMode == VK_SHARING_MODE_CONCURRENT, "kakan never hands an image to a queue");
    VkSwapchainCreateInfoKHR plain = *info;
    plain.imageSharingMode = VK_SHARING_MODE_EXCLUSIVE, plain.queueFamilyIndexCount = 0;
    const VkResult result = play_on_surface(&strict.create_swapchain);
    return result ? result : next_vkCreateSwapchainKHR(device, &plain, host, swapchain);
}

static void own_vkDestroySwapchainKHR(VkDevice device, VkSwapchainKHR swapchain,
                                      const VkAllocationCallbacks* host) {
    require(!presenter.is_busy, "a swapchain is destroyed while a present may be under way");
    next_vkDestroySwapchainKHR(device, swapchain, host);
}

static VkResult own_vkAcquireNextImageKHR(VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout,
                                          VkSemaphore semaphore, VkFence fence, uint32_t* index) {
    const VkResult result = play_on_surface(&strict.acquire);
    if (result != VK_SUCCESS && result != VK_SUBOPTIMAL_KHR) return result;
    const VkResult real = next_vkAcquireNextImageKHR(device, swapchain, timeout, semaphore, fence, index);
    return real ? real : result;
}

static VkResult own_vkQueuePresentKHR(VkQueue queue, const VkPresentInfoKHR* info) {
    require(queue == (VkQueue)&presenter, "a present on the queue that draws");
    const VkResult result = play_on_surface(&strict.present);
    // Only a lack of memory leaves the semaphore signalled and the image acquired.
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) return result;
    presenter.is_busy = 1;
    const VkResult real = next_vkQueuePresentKHR(presenter.real, info);
    return real ? real : result;
}

// The layer's place in the loader's chain

// Both kinds of link start alike.
static void* find_link(const void* chain, VkStructureType type) {
    VkLayerInstanceCreateInfo* each = (VkLayerInstanceCreateInfo*)chain;
    while (each->sType != type || each->function != VK_LAYER_LINK_INFO) each = (void*)each->pNext;
    return each;
}

static VkResult own_vkCreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* host,
                                     VkInstance* instance) {
    VkLayerInstanceCreateInfo* link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_vkGetInstanceProcAddr = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    strict.instances++;
    return ((PFN_vkCreateInstance)next_vkGetInstanceProcAddr(NULL, "vkCreateInstance"))(info, host, instance);
}

static void own_vkDestroyInstance(VkInstance instance, const VkAllocationCallbacks* host) {
    strict.instances--, next_vkDestroyInstance(instance, host);
}

static VkResult own_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                                   const VkAllocationCallbacks* host, VkDevice* device) {
    const VkPhysicalDeviceFeatures offered = {.robustBufferAccess = VK_TRUE};
    if (memcmp(info->pEnabledFeatures, &offered, sizeof offered) != 0) return VK_ERROR_FEATURE_NOT_PRESENT;
    VkLayerDeviceCreateInfo* link = find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_vkGetDeviceProcAddr = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkDeviceCreateInfo plain = *info;
    plain.queueCreateInfoCount = 1;
    const VkResult result = play(&strict.create_device);
    return result ? result : next_vkCreateDevice(physical, &plain, host, device);
}

#define REPLACE(call)                     \
    if (next && strcmp(name, #call) == 0) \
        return next_##call = (PFN_##call)next, (PFN_vkVoidFunction)own_##call;

static PFN_vkVoidFunction get_device(VkDevice device, const char* name) {
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return (PFN_vkVoidFunction)get_device;
    const PFN_vkVoidFunction next = next_vkGetDeviceProcAddr(device, name);
    OF_DEVICE(REPLACE)
    return next;
}

static PFN_vkVoidFunction get_instance(VkInstance instance, const char* name) {
    if (strcmp(name, "vkGetInstanceProcAddr") == 0) return (PFN_vkVoidFunction)get_instance;
    if (strcmp(name, "vkCreateInstance") == 0) return (PFN_vkVoidFunction)own_vkCreateInstance;
    const PFN_vkVoidFunction next = next_vkGetInstanceProcAddr(instance, name);
    OF_INSTANCE(REPLACE)
    return next;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* layer) {
    layer->loaderLayerInterfaceVersion = 2;
    layer->pfnGetInstanceProcAddr = get_instance, layer->pfnGetDeviceProcAddr = get_device;
    layer->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
