//! A world's materials, sun and fog.

use glam::{Vec3, Vec4};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, abi_enum, ensure},
    handle::Handle,
    shading::SUN,
};

/// Each layer has two textures, and ES 2.0 promises only eight texture units.
pub const MAX_LAYERS: usize = 4;

abi_enum!(Cover {
    Painted = COVER_PAINTED,
    Above = COVER_ABOVE,
    Below = COVER_BELOW,
    Steep = COVER_STEEP,
});

/// The fields are those of `abi::TerrainLayer`, with zeros for defaults.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Layer {
    pub texture: Handle,
    pub normals: Handle,
    pub color: [f32; 3],
    pub repeats: u32,
    pub cover: u32,
    pub threshold: f32,
    pub fade: f32,
}

/// The fields are those of `abi::WorldLook`, with zeros for defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Look {
    pub layers: Vec<Layer>,
    pub sun: [f32; 3],
    pub fog_color: [f32; 3],
    pub fog_start: f32,
    pub fog_end: f32,
}

impl Layer {
    fn check(&self) -> Result<()> {
        let Self { color, threshold, fade, .. } = *self;
        ensure!(Vec3::from(color).is_finite(), InvalidValue, "color is {color:?}");
        ensure!(
            threshold.is_finite() && fade.is_finite() && fade >= 0.0,
            InvalidValue,
            "threshold is {threshold} and fade {fade}"
        );
        Cover::from_abi(self.cover, "cover").map(drop)
    }

    /// The layer's item of `u_layer_colors` in `terrain.frag`.
    pub(super) fn color(&self) -> Vec4 {
        let color = if self.color == [0.0; 3] { Vec3::ONE } else { self.color.into() };
        color.extend(self.repeats.max(1) as f32)
    }

    /// The layer's item of `u_layer_covers` in `terrain.frag`.
    pub(super) fn cover(&self) -> Vec4 {
        // The fade is at least a thousandth, so that the numbers fit half precision.
        let rise = 1.0 / self.fade.max(1e-3 * self.threshold.abs().max(1.0));
        let (by_height, by_slope) = match Cover::from_abi(self.cover, "cover") {
            Ok(Cover::Above) => (rise, 0.0),
            Ok(Cover::Below) => (-rise, 0.0),
            Ok(Cover::Steep) => (0.0, rise),
            Ok(Cover::Painted) | Err(_) => return Vec4::ZERO,
        };
        Vec4::new(by_height, by_slope, 0.5 - self.threshold * (by_height + by_slope), 0.0)
    }
}

impl Look {
    pub fn check_layer_count(count: usize) -> Result<()> {
        ensure!(
            count <= MAX_LAYERS,
            Limit,
            "layer_count is {count}, over the limit of {MAX_LAYERS}"
        );
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let Self { layers, sun, fog_color, fog_start, fog_end } = self;
        Self::check_layer_count(layers.len())?;
        for (index, layer) in layers.iter().enumerate() {
            layer.check().map_err(|error| error.about(format_args!("layers[{index}]")))?;
        }
        ensure!(Vec3::from(*sun).is_finite(), InvalidValue, "sun is {sun:?}");
        ensure!(Vec3::from(*fog_color).is_finite(), InvalidValue, "fog_color is {fog_color:?}");
        ensure!(
            [*fog_start, *fog_end] == [0.0; 2]
                || (fog_end > fog_start && (fog_end - fog_start).is_finite()),
            InvalidValue,
            "fog_start is {fog_start} and fog_end {fog_end}, which must be farther"
        );
        Ok(())
    }

    /// The layers that the host has not given are like the first, and cover nothing.
    pub(super) fn layers(&self) -> [Layer; MAX_LAYERS] {
        let grass = Layer { color: [0.36, 0.50, 0.24], ..Layer::default() };
        let rock = Layer {
            color: [0.50, 0.46, 0.42],
            cover: Cover::Steep as u32,
            threshold: 0.7,
            fade: 0.3,
            ..grass
        };
        let given: &[Layer] = if self.layers.is_empty() { &[grass, rock] } else { &self.layers };
        std::array::from_fn(|at| {
            given.get(at).copied().unwrap_or(Layer { cover: Cover::Painted as u32, ..given[0] })
        })
    }

    pub(super) fn sun(&self) -> Vec4 {
        Vec3::from(self.sun).normalize_or(SUN).extend(0.0)
    }

    /// The value of `u_fog_range` in `outdoors.glsl`.
    pub(super) fn fog_range(&self) -> Vec4 {
        let length = self.fog_end - self.fog_start;
        Vec4::new(self.fog_start, if length > 0.0 { 1.0 / length } else { 0.0 }, 0.0, 0.0)
    }
}
