// Stands in for the Vulkan loader. It makes a call of the test's choice fail, and notes labels.

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <vulkan/vulkan.h>

// The calls that can fail. Those that wait do so all the same, as a real device has stopped by then.
#define CALLS(X)                                                                                             \
    X(vkAllocateCommandBuffers, 0)                                                                           \
    X(vkAllocateDescriptorSets, 0)                                                                           \
    X(vkAllocateMemory, 0)                                                                                   \
    X(vkBeginCommandBuffer, 0)                                                                               \
    X(vkBindBufferMemory, 0) X(vkBindImageMemory, 0) X(vkCreateBuffer, 0) X(vkCreateDescriptorPool, 0)       \
        X(vkCreateFramebuffer, 0) X(vkCreateGraphicsPipelines, 0) X(vkCreateImage, 0)                        \
            X(vkCreateImageView, 0) X(vkCreateRenderPass, 0) X(vkCreateSampler, 0)                           \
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

#define REPLACE(wanted, slot, type, own) \
    if (real && strcmp(name, wanted) == 0) return slot = (type)real, (PFN_vkVoidFunction)own;
#define REPLACE_CALL(call, waits) REPLACE(#call, real_##call, Call, faulty_##call)

static PFN_vkVoidFunction get_device(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = real_get_device(device, name);
    CALLS(REPLACE_CALL)
    REPLACE("vkSetDebugUtilsObjectNameEXT", real_name, PFN_vkSetDebugUtilsObjectNameEXT, name_object)
    REPLACE("vkCmdBeginDebugUtilsLabelEXT", real_begin, PFN_vkCmdBeginDebugUtilsLabelEXT, begin_label)
    return real;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
    static PFN_vkGetInstanceProcAddr get;
    if (!get) *(void**)&get = dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr");
    const PFN_vkVoidFunction real = get(instance, name);
    REPLACE("vkGetDeviceProcAddr", real_get_device, PFN_vkGetDeviceProcAddr, get_device)
    return real;
}
