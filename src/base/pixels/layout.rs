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
}

/// How many mips there are from `size` down to 1x1.
pub fn full_mips((width, height): (u32, u32)) -> u32 {
    width.max(height).max(1).ilog2() + 1
}

impl Layout {
    pub fn mip_size(&self, mip: u32) -> (u32, u32) {
        (self.size.0.unbounded_shr(mip).max(1), self.size.1.unbounded_shr(mip).max(1))
    }

    /// The bytes of all the pictures. The result saturates, so the fields need not be checked first.
    pub fn bytes(&self) -> u64 {
        let halving = self.mips.min(full_mips(self.size));
        let rest = u64::from(self.mips - halving) * self.format.bytes((1, 1));
        let sizes = (0..halving).map(|mip| self.format.bytes(self.mip_size(mip)));
        sizes.fold(rest, u64::saturating_add).saturating_mul(self.layers.into())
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
        let layout = Layout { format: Format::Rg8, size: (5, 2), layers: 2, mips: 3 };
        let ranges = [0, 1, 2].map(|mip| [0, 1].map(|layer| layout.range(mip, layer)));
        assert_eq!(ranges, [[0..20, 20..40], [40..44, 44..48], [48..50, 50..52]]);
        assert_eq!(layout.bytes(), 52);
        assert_eq!([(1, 1), (5, 2), (1, 255), (256, 1)].map(full_mips), [1, 3, 8, 9]);
    }

    #[test]
    fn an_absurd_layout_saturates() {
        let most = u32::MAX;
        let layout = Layout { format: Format::Bc7, size: (most, most), layers: most, mips: most };
        assert_eq!((layout.bytes(), layout.mip_size(40)), (u64::MAX, (1, 1)));
    }
}
