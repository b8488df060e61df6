//! The host's fixed-function arrays. A draw may read each that is enabled, whatever its program
//! uses, and NVIDIA's drivers have them share their locations with the generic attributes.

use super::features::{Functions, Loader, function};

const CLIENT_VERTEX_ARRAY_BIT: u32 = 2;
const MAX_TEXTURE_COORDS: u32 = 0x8871;
const TEXTURE_COORD_ARRAY: u32 = 0x8078;
/// Vertices, normals, colours, colour indices, edge flags, fog coordinates and secondary colours.
const OTHER_ARRAYS: [u32; 7] = [0x8074, 0x8075, 0x8076, 0x8077, 0x8079, 0x8457, 0x845E];

pub struct ClientArrays {
    push: unsafe extern "system" fn(u32),
    pop: unsafe extern "system" fn(),
    disable: unsafe extern "system" fn(u32),
    select_unit: unsafe extern "system" fn(u32),
}

impl ClientArrays {
    pub fn load(loader: Loader<'_>) -> Option<Self> {
        // SAFETY: these are their signatures.
        unsafe {
            Some(Self {
                push: function(loader(c"glPushClientAttrib"))?,
                pop: function(loader(c"glPopClientAttrib"))?,
                disable: function(loader(c"glDisableClientState"))?,
                select_unit: function(loader(c"glClientActiveTexture"))?,
            })
        }
    }

    /// Saves the arrays, and disables them all.
    pub fn save_and_disable(&self, gl: &Functions) {
        // SAFETY: the context is current, and has the fixed functions.
        unsafe {
            (self.push)(CLIENT_VERTEX_ARRAY_BIT);
            for array in OTHER_ARRAYS {
                (self.disable)(array);
            }
            for unit in 0..gl.number(MAX_TEXTURE_COORDS) {
                (self.select_unit)(glow::TEXTURE0 + unit);
                (self.disable)(TEXTURE_COORD_ARRAY);
            }
        }
    }

    /// Follows [`ClientArrays::save_and_disable`].
    pub fn restore(&self) {
        // SAFETY: the context is current, and has the fixed functions.
        unsafe { (self.pop)() };
    }
}
