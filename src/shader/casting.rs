//! What a shader becomes while it draws into a shadow map.

use std::borrow::Cow;

use super::{ClipDepth, Role, Source, Stage, Variant, tokens::identifiers};

/// Without depth textures to compare with, the depth goes into the bytes of a colour. `gl_FragCoord` has
/// too little precision for that on ES 2.0.
pub const DEPTH_VARYING: &str = "varying vec2 kakan_v_depth;\n";

pub const PACK_DEPTH: &str = "vec4 kakan_packed_depth() {
    vec3 bytes = fract(clamp(kakan_v_depth.x / kakan_v_depth.y, 0.0, 0.99999) * vec3(1.0, 255.0, 65025.0));
    return vec4(bytes - vec3(bytes.yz / 255.0, 0.0), 1.0);
}\n";

/// The statement that sets that varying.
pub fn pass_depth(clip_depth: ClipDepth) -> &'static str {
    match clip_depth {
        ClipDepth::ZeroToOne => "kakan_v_depth = gl_Position.zw;",
        ClipDepth::MinusOneToOne => {
            "kakan_v_depth = vec2((gl_Position.z + gl_Position.w) * 0.5, gl_Position.w);"
        }
    }
}

impl Variant {
    pub fn is_casting(&self) -> bool {
        matches!(self.role, Role::Casting | Role::CastingByAlpha)
    }

    pub fn packs_depth(&self) -> bool {
        self.is_casting() && self.colors > 0
    }
}

impl Source {
    /// Whether its vertices go by the state's camera, so that they can be seen from a light in its place.
    pub fn follows_camera(&self) -> bool {
        let names = identifiers(self.text(Stage::Vertex));
        names.contains("kakan_clip") || names.contains("kakan_projection")
    }

    /// Whether its fragment stage may cut holes, and so has a part in its shadow.
    pub fn discards(&self) -> bool {
        identifiers(self.text(Stage::Fragment)).contains("discard")
    }

    pub(super) fn for_variant(&self, variant: Variant) -> Cow<'_, Self> {
        if variant.role != Role::Casting || self.discards() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.with_stages([self.text(Stage::Vertex).into(), "void main() {}".into()]))
    }
}
