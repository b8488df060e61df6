// Stands in for the Vulkan loader. It makes a call of the test's choice fail, notes labels, and can add a
// display of 75 Hz, with a compositor, that tells when a frame is seen. With STRICT_VULKAN set, it adds the
// layer of `strict_vulkan.c`.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "strict_vulkan.h"

// The calls that can fail. Those that wait do so all the same, as a real device has stopped by then.
#define CALLS(X)                                                                                     \
    X(vkAllocateCommandBuffers, 0)                                                                   \
    X(vkAllocateDescriptorSets, 0)                                                                   \
    X(vkAllocateMemory, 0)                                                                           \
    X(vkBeginCommandBuffer, 0)                                                                       \
    X(vkBindBufferMemory, 0)                                                                         \
    X(vkBindImageMemory, 0)                                                                          \
    X(vkCreateBuffer, 0)                                                                             \
    X(vkCreateDescriptorPool, 0)                                                                     \
    X(vkCreateFramebuffer, 0)                                                                        \
    X(vkCreateGraphicsPipelines, 0)                                                                  \
    X(vkCreateImage, 0) X(vkCreateImageView, 0) X(vkCreateRenderPass, 0) X(vkCreateSampler, 0)       \
        X(vkCreateShaderModule, 0) X(vkEndCommandBuffer, 0) X(vkGetFenceStatus, 1) X(vkMapMemory, 0) \
            X(vkQueueSubmit, 0) X(vkQueueWaitIdle, 1) X(vkResetCommandPool, 0) X(vkResetFences, 0)   \
                X(vkWaitForFences, 1)

// None has more than six arguments, and all are integers or pointers.
typedef VkResult (*Call)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static int calls_left = -1;
static VkResult fault;
static char labels[4096];
static PFN_vkGetDeviceProcAddr real_get_device;
static PFN_vkSetDebugUtilsObjectNameEXT real_name;
static PFN_vkCmdBeginDebugUtilsLabelEXT real_begin;

// Gives whether the fault that was set before has not come.
int fail_after(int calls, int result) {
    const int was_waiting = calls_left >= 0;
    calls_left = calls;
    fault = (VkResult)result;
    return was_waiting;
}

const char* seen_labels(void) { return labels; }

static void note(const char* label) {
    if (!strstr(labels, label) && strlen(labels) + strlen(label) + 2 < sizeof labels)
        strcat(strcat(labels, label), "\n");
}

#define DEFINE(name, waits)                                                                        \
    static Call real_##name;                                                                       \
    static VkResult faulty_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                                  uintptr_t f) {                                                   \
        if (calls_left < 0 || calls_left-- > 0) return real_##name(a, b, c, d, e, f);              \
        if (waits) real_##name(a, b, c, d, e, f);                                                  \
        return fault;                                                                              \
    }
CALLS(DEFINE)

static VkResult name_object(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
    note(info->pObjectName);
    return real_name(device, info);
}

static void begin_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT* label) {
    note(label->pLabelName);
    real_begin(commands, label);
}

static int has_display;
static int wait_count, are_waits_wrong;
static uint64_t lead;
// The last present's id, and when it and the one before it are seen.
static uint64_t last_id, seen[2];
static PFN_vkEnumerateDeviceExtensionProperties real_list;
static PFN_vkGetPhysicalDeviceFeatures2 real_features;
static PFN_vkCreateDevice real_create;
static PFN_vkQueuePresentKHR real_present;

// The compositor takes each frame `lead_ms` early. With `is_second`, the driver's waits follow another
// monitor, and never end.
void add_display(int lead_ms, int is_second) {
    has_display = 1, lead = (uint64_t)lead_ms * 1000000, are_waits_wrong = is_second;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void sleep_until(uint64_t end) {
    const struct timespec time = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static VkResult list(VkPhysicalDevice device, const char* layer, uint32_t* count,
                     VkExtensionProperties* all) {
    if (all) *count -= 2;
    const VkResult result = real_list(device, layer, count, all);
    if (all) {
        all[*count] = (VkExtensionProperties){VK_KHR_PRESENT_ID_EXTENSION_NAME, 1};
        all[*count + 1] = (VkExtensionProperties){VK_KHR_PRESENT_WAIT_EXTENSION_NAME, 1};
    }
    return *count += 2, result;
}

static void features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* all) {
    (void)device;
    // Both records are one flag.
    for (VkPhysicalDevicePresentIdFeaturesKHR* each = all->pNext; each; each = each->pNext)
        each->presentId = 1;
}

static VkResult create(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* memory, VkDevice* device) {
    if (info->enabledExtensionCount != 3 || !info->pNext) return VK_ERROR_FEATURE_NOT_PRESENT;
    VkDeviceCreateInfo plain = *info;
    plain.pNext = NULL, plain.enabledExtensionCount = 1;
    return real_create(physical, &plain, memory, device);
}

static VkResult present(VkQueue queue, const VkPresentInfoKHR* info) {
    last_id = ((const VkPresentIdKHR*)info->pNext)->pPresentIds[0];
    VkPresentInfoKHR plain = *info;
    plain.pNext = NULL;
    // A swapchain of three images has room for two frames that wait.
    sleep_until(seen[1]);
    const uint64_t period = 13333333, vblank = ((now() + lead) / period + 1) * period;
    seen[1] = seen[0];
    seen[0] = vblank > seen[1] ? vblank : seen[1] + period;
    return real_present(queue, &plain);
}

static VkResult wait_for_present(VkDevice device, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout) {
    (void)device, (void)swapchain;
    wait_count++;
    if (last_id - id > 1) return VK_ERROR_UNKNOWN;
    sleep_until(are_waits_wrong ? now() + timeout : seen[last_id - id]);
    return are_waits_wrong ? VK_TIMEOUT : VK_SUCCESS;
}

int present_waits(void) { return wait_count; }

static PFN_vkCreateInstance real_start;
static PFN_vkEnumeratePhysicalDevices real_devices;

// The last layer is the nearest to the driver.
static VkResult start(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* memory,
                      VkInstance* instance) {
    const char* layers[] = {"VK_LAYER_KHRONOS_validation", "VK_LAYER_KAKAN_strict"};
    VkInstanceCreateInfo layered = *info;
    layered.ppEnabledLayerNames = layers, layered.enabledLayerCount = 2;
    setenv("VK_ADD_LAYER_PATH", LAYER_FOLDER, 1);
    return real_start(&layered, memory, instance);
}

static VkResult devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* all) {
    if (!strict.has_twin) return real_devices(instance, count, all);
    if (all) *count /= 2;
    const VkResult result = real_devices(instance, count, all);
    if (all) memcpy(all + *count, all, *count * sizeof(VkPhysicalDevice));
    return *count *= 2, result;
}

#define REPLACE(wanted, slot, type, own) \
    if (real && strcmp(name, wanted) == 0) return slot = (type)real, (PFN_vkVoidFunction)own;
#define REPLACE_CALL(call, waits) REPLACE(#call, real_##call, Call, faulty_##call)

static PFN_vkVoidFunction get_device(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = real_get_device(device, name);
    CALLS(REPLACE_CALL)
    REPLACE("vkSetDebugUtilsObjectNameEXT", real_name, PFN_vkSetDebugUtilsObjectNameEXT, name_object)
    REPLACE("vkCmdBeginDebugUtilsLabelEXT", real_begin, PFN_vkCmdBeginDebugUtilsLabelEXT, begin_label)
    if (!has_display) return real;
    REPLACE("vkQueuePresentKHR", real_present, PFN_vkQueuePresentKHR, present)
    if (strcmp(name, "vkWaitForPresentKHR") == 0) return (PFN_vkVoidFunction)wait_for_present;
    return real;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
    static PFN_vkGetInstanceProcAddr get;
    if (!get) *(void**)&get = dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr");
    const PFN_vkVoidFunction real = get(instance, name);
    REPLACE("vkGetDeviceProcAddr", real_get_device, PFN_vkGetDeviceProcAddr, get_device)
    if (getenv("STRICT_VULKAN")) {
        REPLACE("vkCreateInstance", real_start, PFN_vkCreateInstance, start)
        REPLACE("vkEnumeratePhysicalDevices", real_devices, PFN_vkEnumeratePhysicalDevices, devices)
    }
    if (!has_display) return real;
    REPLACE("vkEnumerateDeviceExtensionProperties", real_list, PFN_vkEnumerateDeviceExtensionProperties, list)
    REPLACE("vkGetPhysicalDeviceFeatures2", real_features, PFN_vkGetPhysicalDeviceFeatures2, features)
    REPLACE("vkCreateDevice", real_create, PFN_vkCreateDevice, create)
    return real;
}
