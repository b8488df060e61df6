//! The parts of a draw that covers its whole target with one triangle.

use crate::{
    error::Result,
    frame::{Draw, Instances},
    resources::*,
    shader::{Interface, Variant},
};

/// `v_place` is the texture coordinate, with (0, 0) at the top left.
pub const VERTEX_SHADER: &str = "attribute vec2 a_position; varying vec2 v_place;
    void main() {
        gl_Position = vec4(a_position, 0.0, 1.0);
        v_place = a_position * vec2(0.5, -0.5) + 0.5;
    }";

pub const RASTER: Raster =
    Raster { depth_test: DepthTest::Off, depth_write: DepthWrite::Off, ..Raster::DEFAULT };

pub fn create_triangle(device: &mut dyn Device) -> Result<BufferId> {
    let corners: &[u8] = bytemuck::cast_slice(&[-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0]);
    device.create_buffer(BufferUsage::Vertices, corners.len(), corners)
}

pub fn variant(attachments: Attachments) -> Variant {
    Variant { colors: attachments.color_count() as u8, ..Variant::PLAIN }
}

pub fn pipeline_desc(
    program: ProgramId,
    interface: &Interface,
    raster: Raster,
    attachments: Attachments,
) -> PipelineDesc {
    let topology = Topology::Triangles;
    let state = PipelineState {
        topology,
        raster,
        details: None,
        attachments,
        has_depth_bias: false,
        instance_size: 4,
    };
    let position = Input { per_instance: false, format: AttributeFormat::Float2, offset: 0 };
    let inputs = vec![position; interface.attributes.len()];
    PipelineDesc { program, state, inputs, vertex_stride: 8 }
}

/// The draw has no textures, and its uniforms start at 0.
pub fn draw(pipeline: PipelineId, triangle: BufferId, size: (u32, u32)) -> Draw {
    Draw {
        keeps_state: false,
        commands: 0..0,
        extra: 0,
        pipeline,
        dynamics: Dynamics::default(),
        elements: Elements {
            vertices: triangle,
            vertex_offset: 0,
            base_vertex: 0,
            indices: None,
            first_index: 0,
            count: 3,
            is_whole: true,
        },
        instances: Instances { buffer: None, first: 0 },
        instance_count: 1,
        uniforms: 0,
        textures: 0..0,
        viewport: whole(size),
        scissor: whole(size),
    }
}
