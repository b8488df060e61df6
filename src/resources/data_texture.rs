//! The numbers that a plan's shaders look up, in one texture: skinning matrices, and lamps.

use rustc_hash::FxHashMap;

use super::{Device, Format, Level, Object, TextureId, TextureShape, whole};
use crate::{
    error::{Result, ensure},
    peak::Peak,
    shader::JOINTS_IN_ROW,
};

const WIDTH: usize = 3 * JOINTS_IN_ROW;
/// ES 3.0 promises textures of this height.
const MAX_HEIGHT: usize = 2048;

#[derive(Default)]
pub struct DataTexture {
    texels: Vec<[f32; 4]>,
    /// The first matrix of each pose, by the address of its rows. Several parts and targets use one pose.
    starts: FxHashMap<usize, u32>,
    /// With its height.
    texture: Option<(TextureId, usize)>,
    peak: Peak,
}

impl DataTexture {
    /// Stands for the texture in a plan, until it is known how large that has to be.
    pub const PLACEHOLDER: TextureId = TextureId(usize::MAX);

    /// Starts a plan.
    pub fn clear(&mut self) {
        self.texels.clear();
        self.starts.clear();
    }

    /// Gives the index of the first of these matrices, which do not change until the plan is built.
    pub fn add_joints(&mut self, rows: &[[f32; 4]]) -> Result<u32> {
        let address = rows.as_ptr().addr();
        if let Some(&start) = self.starts.get(&address) {
            return Ok(start);
        }
        self.starts.try_reserve(1)?;
        let (start, room) = self.append(rows.len())?;
        room.copy_from_slice(rows);
        self.starts.insert(address, start as u32 / 3);
        Ok(start as u32 / 3)
    }

    /// Makes room for so many texels, and gives the index of the first. That is a multiple of 3, as a matrix needs.
    pub fn append(&mut self, count: usize) -> Result<(usize, &mut [[f32; 4]])> {
        let start = self.texels.len().next_multiple_of(3);
        let most = MAX_HEIGHT * JOINTS_IN_ROW;
        ensure!(
            start + count <= 3 * most,
            Limit,
            "the frame's poses and lamps take more room than the limit of {most} skinning matrices"
        );
        self.texels.try_reserve(count + WIDTH + 2)?;
        self.texels.resize(start + count, [0.0; 4]);
        Ok((start, &mut self.texels[start..]))
    }

    #[cfg(test)]
    pub fn texels(&self) -> &[[f32; 4]] {
        &self.texels
    }

    /// Gives the device what was added. `None` if that is nothing.
    pub fn upload(&mut self, device: &mut dyn Device) -> Result<Option<TextureId>> {
        let height = self.texels.len().div_ceil(WIDTH);
        if height == 0 {
            return Ok(None);
        }
        if let Some((old, _)) = self.texture.take_if(|(_, room)| *room < height) {
            device.destroy(Object::Texture(old));
        }
        let (texture, height) = match self.texture {
            Some((texture, _)) => (texture, height),
            // A new texture is written whole, so that no driver takes any of it for undefined.
            None => {
                let room = height.next_power_of_two();
                self.texels.try_reserve(room * WIDTH - self.texels.len())?;
                let shape = TextureShape::flat((WIDTH as u32, room as u32), Format::Rgba32f);
                *self.texture.insert((device.create_texture(shape)?, room))
            }
        };
        self.texels.resize(height * WIDTH, [0.0; 4]);
        let area = whole((WIDTH as u32, height as u32));
        device.write_texture(
            texture,
            Level::default(),
            area,
            bytemuck::cast_slice(&self.texels),
        )?;
        Ok(Some(texture))
    }

    /// Frees the memory long after a plan with many poses. Call before [`DataTexture::clear`].
    pub fn trim(&mut self, device: &mut dyn Device) {
        if self.peak.should_free(size_of_val(&self.texels[..]))
            && let Some((texture, _)) = std::mem::take(self).texture
        {
            device.destroy(Object::Texture(texture));
        }
    }
}
