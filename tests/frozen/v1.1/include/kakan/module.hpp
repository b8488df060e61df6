// A library of the host's that is reloaded. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_MODULE_HPP
#define KAKAN_MODULE_HPP

#include "core.hpp"

namespace kakan {

class Module : public detail::Owner<kakan_module> {
public:
    Module() = default;
    explicit Module(const char* path)
        : Owner(detail::get(kakan_module{}, kakan_module_open, path), kakan_module_close) {}

    template <class Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(detail::get<void*>(nullptr, kakan_module_find, handle_, name));
    }
    // Whether a new build is ready for `reload`.
    bool poll(const char* required = nullptr) {
        return detail::unless(KAKAN_EMPTY, kakan_module_poll(handle_, required));
    }
    bool reload() { return detail::unless(KAKAN_EMPTY, kakan_module_reload(handle_)); }
};

} // namespace kakan

#endif // KAKAN_MODULE_HPP
