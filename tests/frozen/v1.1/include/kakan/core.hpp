// Errors, descriptors and the ownership of handles. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_CORE_HPP
#define KAKAN_CORE_HPP

#include <kakan.h>

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace kakan {

class Error : public std::runtime_error {
public:
    explicit Error(kakan_status status)
        : std::runtime_error(status == KAKAN_EMPTY ? "the call found nothing" : kakan_error_message()),
          status_(status) {}
    kakan_status status() const { return status_; }
    const char* name() const { return kakan_status_name(status_); }

private:
    kakan_status status_;
};

inline void check(kakan_status status) {
    if (status != KAKAN_OK) throw Error(status);
}

// A descriptor of defaults, with its struct_size set.
template <class Desc>
Desc desc() {
    Desc result{};
    result.struct_size = sizeof(Desc);
    return result;
}

// Column by column.
using Matrix = std::array<float, 16>;
// Red, green, blue and alpha.
using Color = std::array<float, 4>;

// Fills an array in a descriptor, as in `set(light.sun, {0, 1, 0})`. A wrong count does not compile.
template <size_t Count>
void set(float (&field)[Count], const float (&values)[Count]) {
    for (size_t at = 0; at < Count; at++) field[at] = values[at];
}

struct Version {
    uint32_t major, minor, patch;
};

inline Version version() {
    Version found{};
    return check(kakan_library_get_version(&found.major, &found.minor, &found.patch)), found;
}

namespace detail {

// Calls a function whose last argument is where its result goes.
template <class Result, class Function, class... Args>
Result get(Result result, Function function, Args... args) {
    check(function(args..., &result));
    return result;
}

// False for a status that is routine, such as KAKAN_EMPTY.
inline bool unless(kakan_status routine, kakan_status status) {
    if (status != routine) check(status);
    return status != routine;
}

// Like `get`, but gives nothing for KAKAN_EMPTY.
template <class Result, class Function, class... Args>
std::optional<Result> find(Result result, Function function, Args... args) {
    return unless(KAKAN_EMPTY, function(args..., &result)) ? std::optional(result) : std::nullopt;
}

// All that a function gives for an index from 0 on.
template <class Item, class Function, class Handle>
std::vector<Item> list(Function function, Handle handle) {
    std::vector<Item> all;
    while (auto next = find(desc<Item>(), function, handle, static_cast<uint32_t>(all.size())))
        all.push_back(*next);
    return all;
}

// All of a text, from a function whose last arguments are the room for it, that room's size, and `needed`.
template <class Function, class... Args>
std::optional<std::string> text(Function function, Args... args) {
    const std::optional<size_t> size = find(size_t{}, function, args..., nullptr, size_t{0});
    if (!size) return std::nullopt;
    std::string found(*size - 1, '\0');
    check(function(args..., found.data(), *size, nullptr));
    return found;
}

// Apart from the functions above, which a host's own `find` or `get` would otherwise compete with when it is
// given a wrapper.
namespace owners {

// It may outlive its context: a handle is then only stale.
template <class Handle>
class Owner {
public:
    Owner(Owner&& other) noexcept : handle_(other.release()), destroy_(other.destroy_) {}
    Owner& operator=(Owner&& other) noexcept {
        Owner old(std::move(other));
        std::swap(handle_, old.handle_);
        std::swap(destroy_, old.destroy_);
        return *this;
    }
    ~Owner() {
        if (handle_.id != 0 && destroy_) destroy_(handle_);
    }

    operator Handle() const { return handle_; }
    Handle handle() const { return handle_; }
    // Gives up the handle without destroying it.
    Handle release() { return std::exchange(handle_, Handle{}); }

protected:
    using Destroy = kakan_status (*)(Handle);
    Owner() = default;
    Owner(Handle handle, Destroy destroy) : handle_(handle), destroy_(destroy) {}

    Handle handle_{};

private:
    Destroy destroy_ = nullptr;
};

template <class Handle>
class Resource : public Owner<Handle> {
public:
    operator kakan_visual() const { return KAKAN_VISUAL(this->handle_); }
    uint32_t state() const { return get(uint32_t{}, kakan_visual_get_state, KAKAN_VISUAL(this->handle_)); }
    // Throws why the resource failed, if it has.
    void check_state() const { check(kakan_visual_check(*this)); }
    void set_patience(uint32_t frames) { check(kakan_visual_set_patience(*this, frames)); }

protected:
    using Owner<Handle>::Owner;
};

} // namespace owners

using owners::Owner;
using owners::Resource;

} // namespace detail

} // namespace kakan

#endif // KAKAN_CORE_HPP
