//! Programs and pipelines.

use ash::vk;

use super::{
    Vulkan,
    device::{Gpu, Owned},
    passes::Operations,
};
use crate::{
    abi,
    error::{Result, ensure, error},
    resources::{ColorBlend, Equation, ProgramId, *},
    shader::{Interface, Spirv},
};

pub const VERTEX_BINDING: u32 = 0;
pub const INSTANCE_BINDING: u32 = 1;

pub struct Program {
    pub stages: Stages,
    /// It lasts as long as the backend.
    pub layout: vk::PipelineLayout,
    label: String,
}

pub enum Stages {
    /// The vertex and the fragment stage.
    Draw([Owned<vk::ShaderModule>; 2]),
    /// A compute program needs only one pipeline.
    Compute(Owned<vk::Pipeline>),
}

/// glslang compiles all of GLSL 4.50, but a driver may crash on a part whose feature is not enabled.
fn check_capabilities(code: &[u32]) -> Result<()> {
    // Capabilities come right after the header, and each is this `OpCapability` word and a number.
    const DECLARATION: u32 = 2 << 16 | 17;
    let declared = code.get(5..).unwrap_or_default().as_chunks().0;
    for &[_, capability] in declared.iter().take_while(|[head, _]| *head == DECLARATION) {
        let what = match capability {
            // Matrices, shaders, 1D and buffer images, queries of images, and fine derivatives.
            0 | 1 | 43 | 44 | 46 | 47 | 50 | 51 => continue,
            2 => "gl_PrimitiveID or gl_Layer".into(),
            10 => "double".into(),
            25 => "textureGather with offsets that are several, or not constant".into(),
            32 | 33 => "gl_ClipDistance or gl_CullDistance".into(),
            35 | 52 => "shading or interpolation by sample".into(),
            other => format!("the SPIR-V capability {other}"),
        };
        return Err(error!(Unsupported, "it uses {what}, which kakan does not have on Vulkan"));
    }
    Ok(())
}

/// Built-ins count too, and take two locations at most: the position and the point's size, or
/// `gl_FragCoord`, `gl_PointCoord` and `gl_FrontFacing`.
fn check_varyings(limits: &vk::PhysicalDeviceLimits, count: u32) -> Result<()> {
    let components = limits.max_vertex_output_components.min(limits.max_fragment_input_components);
    let most = (components / 4).saturating_sub(2);
    ensure!(count <= most, Limit, "{count} varyings are over this device's limit of {most}");
    Ok(())
}

fn check_storage(limits: &vk::PhysicalDeviceLimits, interface: &Interface) -> Result<()> {
    let images = interface.storage.iter().filter(|each| each.is_image()).count() as u32;
    let [x, y, z] = interface.group_size;
    let [most_x, most_y, most_z] = limits.max_compute_work_group_size;
    let all = [
        (
            "buffers",
            interface.storage.len() as u32 - images,
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        ("images", images, limits.max_per_stage_descriptor_storage_images),
        ("invocations along X", x, most_x),
        ("invocations along Y", y, most_y),
        ("invocations along Z", z, most_z),
        (
            "invocations of a group",
            x.saturating_mul(y).saturating_mul(z),
            limits.max_compute_work_group_invocations,
        ),
        ("bytes of shared variables", interface.shared_size, limits.max_compute_shared_memory_size),
    ];
    for (what, count, most) in all {
        ensure!(count <= most, Limit, "{count} {what} are over this device's limit of {most}");
    }
    Ok(())
}

impl Program {
    /// The program's pipelines get the same label.
    pub fn label(&mut self, gpu: &Gpu, label: &str) {
        match &self.stages {
            Stages::Draw(modules) => modules.iter().for_each(|each| gpu.label(each.raw, label)),
            Stages::Compute(pipeline) => gpu.label(pipeline.raw, label),
        }
        self.label = label.into();
    }
}

fn stage(
    stage: vk::ShaderStageFlags,
    module: &Owned<vk::ShaderModule>,
) -> vk::PipelineShaderStageCreateInfo<'static> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.raw).name(c"main")
}

fn attribute_format(format: AttributeFormat) -> vk::Format {
    match format {
        AttributeFormat::Float => vk::Format::R32_SFLOAT,
        AttributeFormat::Float2 => vk::Format::R32G32_SFLOAT,
        AttributeFormat::Float3 => vk::Format::R32G32B32_SFLOAT,
        AttributeFormat::Float4 => vk::Format::R32G32B32A32_SFLOAT,
        AttributeFormat::Unorm8x4 => vk::Format::R8G8B8A8_UNORM,
        AttributeFormat::Snorm8x4 => vk::Format::R8G8B8A8_SNORM,
        AttributeFormat::Unorm16x2 => vk::Format::R16G16_UNORM,
        AttributeFormat::Unorm16x4 => vk::Format::R16G16B16A16_UNORM,
        AttributeFormat::Snorm16x2 => vk::Format::R16G16_SNORM,
        AttributeFormat::Snorm16x4 => vk::Format::R16G16B16A16_SNORM,
    }
}

fn assembly(state: PipelineState) -> vk::PipelineInputAssemblyStateCreateInfo<'static> {
    vk::PipelineInputAssemblyStateCreateInfo::default().topology(match state.topology {
        Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        Topology::LineStrip => vk::PrimitiveTopology::LINE_STRIP,
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
    })
}

fn rasterization(state: PipelineState) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    let cull = match state.raster.cull {
        Cull::Off => vk::CullModeFlags::NONE,
        Cull::Back => vk::CullModeFlags::BACK,
        Cull::Front => vk::CullModeFlags::FRONT,
    };
    vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(cull)
        .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
        .depth_bias_enable(state.has_depth_bias)
        .depth_clamp_enable(state.has(abi::RASTER_DEPTH_CLAMP))
        .polygon_mode(if state.has(abi::RASTER_WIREFRAME) {
            vk::PolygonMode::LINE
        } else {
            vk::PolygonMode::FILL
        })
        .line_width(1.0)
}

pub fn comparison(test: DepthTest) -> vk::CompareOp {
    match test {
        DepthTest::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
        DepthTest::Off => vk::CompareOp::ALWAYS,
        DepthTest::Less => vk::CompareOp::LESS,
        DepthTest::Equal => vk::CompareOp::EQUAL,
        DepthTest::Greater => vk::CompareOp::GREATER,
        DepthTest::GreaterEqual => vk::CompareOp::GREATER_OR_EQUAL,
    }
}

fn stencil(Stencil { test, ignored_bits, kept_bits, actions }: Stencil) -> vk::StencilOpState {
    let [fail_op, depth_fail_op, pass_op] = actions.map(|action| match action {
        StencilAction::Keep => vk::StencilOp::KEEP,
        StencilAction::Zero => vk::StencilOp::ZERO,
        StencilAction::Replace => vk::StencilOp::REPLACE,
        StencilAction::Increment => vk::StencilOp::INCREMENT_AND_CLAMP,
        StencilAction::Decrement => vk::StencilOp::DECREMENT_AND_CLAMP,
        StencilAction::IncrementWrap => vk::StencilOp::INCREMENT_AND_WRAP,
        StencilAction::DecrementWrap => vk::StencilOp::DECREMENT_AND_WRAP,
        StencilAction::Invert => vk::StencilOp::INVERT,
    });
    let compare_op = match test {
        StencilTest::Off | StencilTest::Always => vk::CompareOp::ALWAYS,
        StencilTest::Equal => vk::CompareOp::EQUAL,
        StencilTest::NotEqual => vk::CompareOp::NOT_EQUAL,
        StencilTest::Less => vk::CompareOp::LESS,
        StencilTest::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
        StencilTest::Greater => vk::CompareOp::GREATER,
        StencilTest::GreaterEqual => vk::CompareOp::GREATER_OR_EQUAL,
    };
    vk::StencilOpState {
        fail_op,
        pass_op,
        depth_fail_op,
        compare_op,
        compare_mask: (!ignored_bits).into(),
        write_mask: (!kept_bits).into(),
        reference: 0,
    }
}

fn depth(state: PipelineState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let compare = comparison(state.raster.depth_test);
    let [front, back] = state.stencils().map(stencil);
    let writes = state.raster.depth_write == DepthWrite::On;
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(writes || compare != vk::CompareOp::ALWAYS)
        .depth_write_enable(writes)
        .depth_compare_op(compare)
        .stencil_test_enable(state.raster.stencil.test != StencilTest::Off)
        .front(front)
        .back(back)
}

fn blend(blend: ColorBlend) -> vk::PipelineColorBlendAttachmentState {
    use vk::BlendFactor as Vk;
    let [source, destination, source_alpha, destination_alpha] =
        blend.factors.map(|factor| match factor {
            Factor::Zero => Vk::ZERO,
            Factor::One => Vk::ONE,
            Factor::SourceColor => Vk::SRC_COLOR,
            Factor::OneMinusSourceColor => Vk::ONE_MINUS_SRC_COLOR,
            Factor::SourceAlpha => Vk::SRC_ALPHA,
            Factor::OneMinusSourceAlpha => Vk::ONE_MINUS_SRC_ALPHA,
            Factor::DestinationColor => Vk::DST_COLOR,
            Factor::OneMinusDestinationColor => Vk::ONE_MINUS_DST_COLOR,
            Factor::DestinationAlpha => Vk::DST_ALPHA,
            Factor::OneMinusDestinationAlpha => Vk::ONE_MINUS_DST_ALPHA,
            Factor::Constant => Vk::CONSTANT_COLOR,
            Factor::OneMinusConstant => Vk::ONE_MINUS_CONSTANT_COLOR,
            Factor::SourceAlphaSaturated => Vk::SRC_ALPHA_SATURATE,
        });
    let [color, alpha] = blend.equations.map(|equation| match equation {
        Equation::Add => vk::BlendOp::ADD,
        Equation::Subtract => vk::BlendOp::SUBTRACT,
        Equation::ReverseSubtract => vk::BlendOp::REVERSE_SUBTRACT,
        Equation::Min => vk::BlendOp::MIN,
        Equation::Max => vk::BlendOp::MAX,
    });
    vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(u32::from(!blend.color_mask & 15)))
        .blend_enable(blend.is_on())
        .src_color_blend_factor(source)
        .dst_color_blend_factor(destination)
        .color_blend_op(color)
        .src_alpha_blend_factor(source_alpha)
        .dst_alpha_blend_factor(destination_alpha)
        .alpha_blend_op(alpha)
}

impl Vulkan {
    pub(super) fn add_program(&mut self, spirv: Spirv) -> Result<(ProgramId, Interface)> {
        let gpu = &self.gpu;
        let interface = spirv.interface;
        check_varyings(&gpu.properties.limits, interface.varyings)?;
        check_storage(&gpu.properties.limits, &interface)?;
        self.programs.reserve()?;
        let layout = match interface
            .storage
            .iter()
            .fold(0, |bits, each| bits | 1 << each.vulkan_binding())
        {
            0 => self.layouts.pipeline_layout(interface.samplers.len()),
            bindings => self.layouts.storage_layouts(interface.samplers.len(), bindings)?.0,
        };
        let module = |code: &[u32]| {
            check_capabilities(code)?;
            let hidden =
                if gpu.hides_uniforms { super::lavapipe::hide_uniforms(code) } else { None };
            let info =
                vk::ShaderModuleCreateInfo::default().code(hidden.as_deref().unwrap_or(code));
            // SAFETY: the code is glslang's, and needs no feature that the device lacks.
            gpu.own(unsafe { gpu.create_shader_module(&info, None) })
        };
        let first = module(&spirv.vertex)?;
        let stages = if spirv.fragment.is_empty() {
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage(vk::ShaderStageFlags::COMPUTE, &first))
                .layout(layout);
            // SAFETY: the layout has all that the module declares.
            let made =
                unsafe { gpu.create_compute_pipelines(self.pipeline_cache.raw, &[info], None) };
            self.has_new_pipelines = true;
            Stages::Compute(
                gpu.own(made.map(|pipelines| pipelines[0]).map_err(|(_, cause)| cause))?,
            )
        } else {
            Stages::Draw([first, module(&spirv.fragment)?])
        };
        Ok((
            ProgramId(self.programs.insert(Program { stages, layout, label: String::new() })),
            interface,
        ))
    }

    pub(super) fn build_pipeline(&mut self, desc: &PipelineDesc) -> Result<Owned<vk::Pipeline>> {
        let program = &self.programs[desc.program.0];
        let state = desc.state;
        let Stages::Draw([vertex, fragment]) = &program.stages else {
            return Err(error!(Shader, "a compute shader cannot draw"));
        };
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, vertex),
            stage(vk::ShaderStageFlags::FRAGMENT, fragment),
        ];
        let bindings = [
            (VERTEX_BINDING, desc.vertex_stride, vk::VertexInputRate::VERTEX),
            (INSTANCE_BINDING, state.instance_size * 16, vk::VertexInputRate::INSTANCE),
        ]
        .map(|(binding, stride, input_rate)| vk::VertexInputBindingDescription {
            binding,
            stride,
            input_rate,
        });
        let attributes =
            (0..).zip(&desc.inputs).map(|(location, input)| vk::VertexInputAttributeDescription {
                location,
                binding: if input.per_instance { INSTANCE_BINDING } else { VERTEX_BINDING },
                format: attribute_format(input.format),
                offset: input.offset,
            });
        let attributes: Vec<_> = attributes.collect();
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(self.gpu.sample_count(state.attachments.samples))
            .alpha_to_coverage_enable(state.has(abi::RASTER_ALPHA_TO_COVERAGE));
        let blends = (0..state.attachments.color_count())
            .map(|index| blend(state.color_blend(index)))
            .collect::<Vec<_>>();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[
            vk::DynamicState::VIEWPORT,
            vk::DynamicState::SCISSOR,
            vk::DynamicState::STENCIL_REFERENCE,
            vk::DynamicState::DEPTH_BIAS,
            vk::DynamicState::BLEND_CONSTANTS,
        ]);
        let assembly = assembly(state);
        let rasterization = rasterization(state);
        let depth = depth(state);
        let resolves = state.attachments.samples > 1;
        let operations = Operations { resolves, ..Operations::default() };
        let render_pass = self.passes.render_pass(state.attachments, operations)?;
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(program.layout)
            .render_pass(render_pass);
        // SAFETY: all that `info` points to is alive, and the inputs match the program's own.
        let made =
            unsafe { self.gpu.create_graphics_pipelines(self.pipeline_cache.raw, &[info], None) };
        let made = self.gpu.own(made.map(|pipelines| pipelines[0]).map_err(|(_, cause)| cause))?;
        self.gpu.label(made.raw, &program.label);
        Ok(made)
    }
}
