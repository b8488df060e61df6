//! Where each picture of a texture lies among its bytes.

use std::ops::Range;

use super::Format;

/// The limit on any device, and so in any file.
pub const MAX_TEXTURE_SIZE: u32 = 16_384;
pub const MAX_LAYERS: u32 = 2048;

/// The bytes run mip by mip from the largest, and each mip holds all its layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub format: Format,
    pub size: (u32, u32),
    /// 6 for a cube.
    pub layers: u32,
    pub mips: u32,
    /// Whether the layers are the slices of a volume, whose number halves with each mip.
    pub is_volume: bool,
}

/// How many mips there are from `size` down to 1x1.
pub fn full_mips((width, height): (u32, u32)) -> u32 {
    width.max(height).max(1).ilog2() + 1
}

impl Layout {
    /// One picture.
    #[cfg(any(test, feature = "images"))]
    pub fn flat(format: Format, size: (u32, u32)) -> Self {
        Self { format, size, layers: 1, mips: 1, is_volume: false }
    }

    /// How many mips there are down to one pixel.
    pub fn full_mips(&self) -> u32 {
        let depth = if self.is_volume { self.layers } else { 1 };
        full_mips((self.size.0.max(depth), self.size.1))
    }

    pub fn mip_layers(&self, mip: u32) -> u32 {
        if self.is_volume { self.layers.unbounded_shr(mip).max(1) } else { self.layers }
    }

    pub fn mip_size(&self, mip: u32) -> (u32, u32) {
        (self.size.0.unbounded_shr(mip).max(1), self.size.1.unbounded_shr(mip).max(1))
    }

    /// The bytes of all the pictures. The result saturates, so the fields need not be checked first.
    pub fn bytes(&self) -> u64 {
        let mip_bytes =
            |mip| self.format.bytes(self.mip_size(mip)).saturating_mul(self.mip_layers(mip).into());
        let halving = self.mips.min(self.full_mips());
        let rest = u64::from(self.mips - halving).saturating_mul(mip_bytes(halving));
        (0..halving).map(mip_bytes).fold(rest, u64::saturating_add)
    }

    /// The bytes of one picture. The layout must fit in memory.
    pub fn range(&self, mip: u32, layer: u32) -> Range<usize> {
        let length = self.format.bytes(self.mip_size(mip)) as usize;
        let start = Self { mips: mip, ..*self }.bytes() as usize + layer as usize * length;
        start..start + length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mip_holds_all_its_layers() {
        let layout =
            Layout { format: Format::Rg8, size: (5, 2), layers: 2, mips: 3, is_volume: false };
        let ranges = [0, 1, 2].map(|mip| [0, 1].map(|layer| layout.range(mip, layer)));
        assert_eq!(ranges, [[0..20, 20..40], [40..44, 44..48], [48..50, 50..52]]);
        assert_eq!(layout.bytes(), 52);
        assert_eq!([(1, 1), (5, 2), (1, 255), (256, 1)].map(full_mips), [1, 3, 8, 9]);
    }

    #[test]
    fn a_volume_halves_its_slices() {
        let layout =
            Layout { format: Format::R8, size: (2, 3), layers: 5, mips: 3, is_volume: true };
        assert_eq!([0, 1, 2].map(|mip| layout.mip_layers(mip)), [5, 2, 1]);
        assert_eq!(
            [layout.range(0, 4), layout.range(1, 1), layout.range(2, 0)],
            [24..30, 31..32, 32..33]
        );
        assert_eq!((layout.bytes(), layout.full_mips()), (33, 3));
    }

    #[test]
    fn an_absurd_layout_saturates() {
        let most = u32::MAX;
        let layout = Layout {
            format: Format::Bc7,
            size: (most, most),
            layers: most,
            mips: most,
            is_volume: false,
        };
        assert_eq!((layout.bytes(), layout.mip_size(40)), (u64::MAX, (1, 1)));
    }
}
