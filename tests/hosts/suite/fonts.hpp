// The fonts of Debian's packages, which the tests install.

#ifndef FONTS_HPP
#define FONTS_HPP

#include "flat.hpp"

constexpr const char *dejavu = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
                     *dejavu_mono = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf",
                     *noto_sans = "/usr/share/fonts/truetype/noto/NotoSans-Regular.ttf",
                     *noto_arabic = "/usr/share/fonts/truetype/noto/NotoSansArabic-Regular.ttf",
                     *noto_cjk = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc",
                     *noto_emoji = "/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf";

inline Picture show_text(Scene& scene, const kakan_paragraph& paragraph) {
    start_flat(scene);
    scene.recorder.paragraph(paragraph);
    return scene.frame();
}

#endif
