//! What a Tiled file says about a layer, beside its tiles.

use serde::{Deserialize, Serialize};

/// The default is for a map which did not come from a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LayerInfo {
    /// The global id at which the map's first tileset starts.
    pub first_kind: u32,
    /// In pixels, or zero if that is not known.
    pub tile_size: (u32, u32),
    /// In pixels, with the offsets of the layer's groups.
    pub offset: [f32; 2],
    /// The tint colour, with the opacity as its alpha, multiplied by the tints of the layer's groups.
    pub tint: [f32; 4],
}

impl Default for LayerInfo {
    fn default() -> Self {
        Self { first_kind: 1, tile_size: (0, 0), offset: [0.0; 2], tint: [1.0; 4] }
    }
}
