// Fonts, and measuring text in them. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_FONTS_HPP
#define KAKAN_FONTS_HPP

#include "core.hpp"

namespace kakan {

class Font : public detail::Resource<kakan_font> {
public:
    Font() = default;
    Font(kakan_context context, const kakan_font_desc& desc)
        : Resource(detail::get(kakan_font{}, kakan_font_load, context, &desc), kakan_font_destroy) {}
    Font(kakan_context context, const char* path, const std::vector<kakan_font>& fallbacks = {})
        : Font(context, file(path, fallbacks)) {}

    kakan_font_info info() const {
        return detail::get(desc<kakan_font_info>(), kakan_font_get_info, handle_);
    }

    // For Recorder::paragraph. It points at the text.
    kakan_paragraph paragraph(const char* text, float x, float y, float size) const {
        auto made = desc<kakan_paragraph>();
        made.font = handle_;
        made.text = text;
        made.position[0] = x;
        made.position[1] = y;
        made.size = size;
        return made;
    }

private:
    static kakan_font_desc file(const char* path, const std::vector<kakan_font>& fallbacks) {
        auto made = desc<kakan_font_desc>();
        made.path = path;
        made.fallbacks = fallbacks.data();
        made.fallback_count = static_cast<uint32_t>(fallbacks.size());
        return made;
    }
};

inline kakan_paragraph_info measure(const kakan_paragraph& paragraph) {
    return detail::get(desc<kakan_paragraph_info>(), kakan_paragraph_measure, &paragraph);
}

inline kakan_caret caret_at(const kakan_paragraph& paragraph, uint32_t offset) {
    return detail::get(desc<kakan_caret>(), kakan_paragraph_get_caret, &paragraph, offset);
}

inline kakan_caret caret_near(const kakan_paragraph& paragraph, float x, float y) {
    return detail::get(desc<kakan_caret>(), kakan_paragraph_find_caret, &paragraph, x, y);
}

} // namespace kakan

#endif // KAKAN_FONTS_HPP
