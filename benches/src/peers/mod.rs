//! What it takes to start kakan's peers and read their pictures, whatever they draw.

pub mod bgfx;
pub mod bgfx_shader;
pub mod gl;
