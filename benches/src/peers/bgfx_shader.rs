//! Shaders in the container that bgfx's own compiler writes, which the crate does not ship.

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};

/// bgfx's numbers for the attributes.
pub const POSITION: u16 = 0x01;
pub const NORMAL: u16 = 0x02;
pub const TEXCOORD: u16 = 0x10;

/// The types of uniforms: a matrix of the vertex stage, and two of the fragment stage.
pub const MAT4: u8 = 0x04;
pub const VEC4: u8 = 0x12;
pub const SAMPLER: u8 = 0x30;

/// A name, a type, an offset or a binding, and a count of vec4.
pub type Uniform = (&'static str, u8, u16, u16);

pub struct Stage<'a> {
    /// GLSL 4.50.
    pub vulkan: &'a str,
    /// GLSL 1.20.
    pub gl: &'a str,
    /// In the order of their locations. A stage without any is a fragment stage.
    pub attributes: &'a [u16],
    pub uniforms: &'a [Uniform],
}

impl Stage<'_> {
    pub fn compile(&self, is_gl: bool) -> Result<Vec<u8>> {
        if is_gl {
            return Ok(self.container(self.gl.as_bytes()));
        }
        let name = if self.is_vertex() { "a.vert" } else { "a.frag" };
        Ok(self.container(&spirv(name, self.vulkan)?))
    }

    fn is_vertex(&self) -> bool {
        !self.attributes.is_empty()
    }

    fn container(&self, code: &[u8]) -> Vec<u8> {
        let words =
            |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let mut bytes = if self.is_vertex() { b"VSH" } else { b"FSH" }.to_vec();
        // The version, and two hashes of the varyings.
        bytes.extend([11, 0, 0, 0, 0, 0, 0, 0, 0]);
        bytes.extend(words(&[self.uniforms.len() as u16]));
        for &(name, kind, place, count) in self.uniforms {
            let dimension = if kind == SAMPLER { 0x200 } else { 0 };
            bytes.push(name.len() as u8);
            bytes.extend(name.as_bytes());
            bytes.extend([kind, 1]);
            bytes.extend(words(&[place, count, dimension, 0]));
        }
        bytes.extend((code.len() as u32).to_le_bytes());
        bytes.extend(code);
        bytes.extend([0, self.attributes.len() as u8]);
        bytes.extend(words(self.attributes));
        // The size of the uniform block.
        bytes.extend(words(&[self.uniforms.iter().map(|uniform| uniform.3 * 16).sum()]));
        bytes
    }
}

fn spirv(name: &str, source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(name), source)?;
    let mut compiler = Command::new("glslangValidator");
    let output = compiler
        .args(["-V", "-o", "out", name])
        .current_dir(&folder)
        .output()
        .context("glslangValidator")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    Ok(fs::read(folder.path().join("out"))?)
}
