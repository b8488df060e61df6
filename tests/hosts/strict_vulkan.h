// What a case can tell the strict Vulkan device, and learn from it.

#ifndef STRICT_VULKAN_H
#define STRICT_VULKAN_H

#include <vulkan/vulkan.h>

// A call gives `result` the next `times` times. `count` is how often it was made.
typedef struct {
    VkResult result;
    int times, count;
} Script;

typedef struct {
    Script create_device, create_cache, allocate, map, create_swapchain, acquire, present;
    // Whether the device is listed twice; is only a subset of Vulkan; cannot copy to a window; has
    // its display on its side.
    int has_twin, is_subset, cannot_copy, is_turned;
    // Whether the GPU's own memory is full, and how often the system's was taken in its place.
    int is_full, spills;
    // Whom it names as its vendor, unless that is 0; and how many instances live.
    uint32_t vendor;
    int instances;
    // How many attachments the render passes that were made do not store.
    int discards;
    // What a window gives as its size, in place of the true one.
    const VkExtent2D* extent;
} Strict;

#ifdef __cplusplus
#include <dlfcn.h>

#include <stdexcept>

inline Strict& strict_device() {
    void* found = dlsym(RTLD_DEFAULT, "strict");
    return found ? *static_cast<Strict*>(found) : throw std::runtime_error("the loader is not the stand-in");
}
#else
extern Strict strict;
#endif

#endif
