//! wgpu on Vulkan. The transforms go up in one write, and each draw picks its own as an instance.

use anyhow::Result;
use glam::Mat4;
use wgpu::{util::DeviceExt, *};

use super::cubes::{self, Case, MATERIALS, MESHES, SIZE};
use crate::race::Contender;

const SHADER: &str = "
@group(0) @binding(0) var<uniform> camera: mat4x4f;
@group(1) @binding(0) var<uniform> color: vec4f;
@group(1) @binding(1) var picture: texture_2d<f32>;
@group(1) @binding(2) var linear: sampler;
@vertex fn place(@location(0) position: vec3f, @location(1) x: vec4f, @location(2) y: vec4f,
                 @location(3) z: vec4f, @location(4) w: vec4f) -> @builtin(position) vec4f {
    return camera * (mat4x4f(x, y, z, w) * vec4f(position, 1.0));
}
@fragment fn white() -> @location(0) vec4f { return vec4f(1.0); }
@fragment fn material() -> @location(0) vec4f { return color * textureSample(picture, linear, vec2f(0.5)); }";

pub struct Wgpu {
    case: Case,
    device: Device,
    queue: Queue,
    pipeline: RenderPipeline,
    camera: BindGroup,
    materials: Vec<BindGroup>,
    meshes: Vec<[Buffer; 2]>,
    instances: Buffer,
    /// Each at a multiple of `color_step` floats, for a dynamic offset.
    colors: (Buffer, Vec<f32>),
    color_step: usize,
    targets: [TextureView; 2],
    commands: Option<CommandBuffer>,
}

fn texture(size: u32, format: TextureFormat, usage: TextureUsages) -> TextureDescriptor<'static> {
    TextureDescriptor {
        label: None,
        size: Extent3d { width: size, height: size, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn layout(device: &Device, visibility: ShaderStages, types: &[BindingType]) -> BindGroupLayout {
    let entries: Vec<BindGroupLayoutEntry> = (0..)
        .zip(types)
        .map(|(binding, &ty)| BindGroupLayoutEntry { binding, visibility, ty, count: None })
        .collect();
    device.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries: &entries })
}

fn group(
    device: &Device,
    layout: &BindGroupLayout,
    resources: Vec<BindingResource<'_>>,
) -> BindGroup {
    let entries: Vec<BindGroupEntry<'_>> = (0..)
        .zip(resources)
        .map(|(binding, resource)| BindGroupEntry { binding, resource })
        .collect();
    device.create_bind_group(&BindGroupDescriptor { label: None, layout, entries: &entries })
}

fn pipeline(
    device: &Device,
    layouts: &[Option<&BindGroupLayout>],
    fragment: &str,
) -> RenderPipeline {
    let module = &device.create_shader_module(ShaderModuleDescriptor {
        label: None,
        source: ShaderSource::Wgsl(SHADER.into()),
    });
    let corner = vertex_attr_array![0 => Float32x3];
    let instance =
        vertex_attr_array![1 => Float32x4, 2 => Float32x4, 3 => Float32x4, 4 => Float32x4];
    let buffers =
        [(12, VertexStepMode::Vertex, &corner[..]), (64, VertexStepMode::Instance, &instance)].map(
            |(array_stride, step_mode, attributes)| {
                Some(VertexBufferLayout { array_stride, step_mode, attributes })
            },
        );
    device.create_render_pipeline(&RenderPipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&PipelineLayoutDescriptor {
            bind_group_layouts: layouts,
            ..Default::default()
        })),
        vertex: VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        primitive: Default::default(),
        depth_stencil: Some(DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(true),
            depth_compare: Some(CompareFunction::LessEqual),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(FragmentState {
            module,
            entry_point: Some(fragment),
            compilation_options: Default::default(),
            targets: &[Some(TextureFormat::Rgba8Unorm.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}

impl Wgpu {
    pub fn new(case: Case, count: usize) -> Result<Self> {
        let instance = Instance::new(InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let wanted = DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        let buffer = |contents: &[u8], usage: BufferUsages| {
            device.create_buffer_init(&util::BufferInitDescriptor {
                label: None,
                contents,
                usage: usage | BufferUsages::COPY_DST,
            })
        };
        let uniform = |has_dynamic_offset: bool| BindingType::Buffer {
            ty: BufferBindingType::Uniform,
            has_dynamic_offset,
            min_binding_size: None,
        };
        let picture = BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: Default::default(),
            multisampled: false,
        };
        let layouts = [
            layout(&device, ShaderStages::VERTEX, &[uniform(false)]),
            layout(
                &device,
                ShaderStages::FRAGMENT,
                &[
                    uniform(case == Case::ColorEach),
                    picture,
                    BindingType::Sampler(SamplerBindingType::Filtering),
                ],
            ),
        ];
        let color_step = (device.limits().min_uniform_buffer_offset_alignment as usize / 4).max(4);
        let mut colors =
            vec![0.0; color_step * if case == Case::ColorEach { count } else { MATERIALS }];
        fill_colors(&mut colors, color_step);
        let color_buffer = buffer(bytemuck::cast_slice(&colors), BufferUsages::UNIFORM);
        let sampler = device.create_sampler(&SamplerDescriptor {
            mag_filter: FilterMode::Linear,
            min_filter: FilterMode::Linear,
            ..Default::default()
        });
        let material = |number: usize| {
            let desc = texture(1, TextureFormat::Rgba8Unorm, TextureUsages::TEXTURE_BINDING);
            let view = device
                .create_texture_with_data(&queue, &desc, Default::default(), &cubes::texel(number))
                .create_view(&Default::default());
            let color = BufferBinding {
                buffer: &color_buffer,
                offset: (number * color_step * 4) as u64,
                size: BufferSize::new(16),
            };
            group(
                &device,
                &layouts[1],
                vec![
                    BindingResource::Buffer(color),
                    BindingResource::TextureView(&view),
                    BindingResource::Sampler(&sampler),
                ],
            )
        };
        let mesh = |number: usize| {
            [
                buffer(bytemuck::cast_slice(&cubes::vertices(number)), BufferUsages::VERTEX),
                buffer(bytemuck::cast_slice(&cubes::INDICES), BufferUsages::INDEX),
            ]
        };
        let camera = buffer(
            bytemuck::bytes_of(&(cubes::projection() * cubes::view())),
            BufferUsages::UNIFORM,
        );
        let target = |format: TextureFormat| {
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
            device
                .create_texture(&texture(SIZE as u32, format, usage))
                .create_view(&Default::default())
        };
        Ok(Self {
            case,
            pipeline: match case.has_materials() {
                true => pipeline(&device, &layouts.each_ref().map(Some), "material"),
                false => pipeline(&device, &[Some(&layouts[0])], "white"),
            },
            camera: group(&device, &layouts[0], vec![camera.as_entire_binding()]),
            materials: (0..MATERIALS).map(material).collect(),
            meshes: (0..MESHES).map(mesh).collect(),
            instances: buffer(&vec![0; count * 64], BufferUsages::VERTEX),
            targets: [TextureFormat::Rgba8Unorm, TextureFormat::Depth32Float].map(target),
            colors: (color_buffer, colors),
            color_step,
            commands: None,
            device,
            queue,
        })
    }

    fn draw(&self, pass: &mut RenderPass<'_>, count: u32) {
        let use_mesh = |pass: &mut RenderPass<'_>, number: usize| {
            pass.set_vertex_buffer(0, self.meshes[number][0].slice(..));
            pass.set_index_buffer(self.meshes[number][1].slice(..), IndexFormat::Uint16);
        };
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.camera, &[]);
        pass.set_vertex_buffer(1, self.instances.slice(..));
        use_mesh(pass, 0);
        if self.case == Case::Bulk {
            return pass.draw_indexed(0..36, 0, 0..count);
        }
        for index in 0..count {
            if self.case == Case::Mixed {
                let (mesh, material) = cubes::look(index as usize);
                use_mesh(pass, mesh);
                pass.set_bind_group(1, &self.materials[material], &[]);
            } else if self.case == Case::ColorEach {
                pass.set_bind_group(1, &self.materials[0], &[index * self.color_step as u32 * 4]);
            }
            pass.draw_indexed(0..36, 0, index..index + 1);
        }
    }
}

fn fill_colors(colors: &mut [f32], step: usize) {
    for (number, color) in colors.chunks_mut(step).enumerate() {
        color[..4].copy_from_slice(&cubes::color(number));
    }
}

impl Contender<[Mat4]> for Wgpu {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        self.queue.write_buffer(&self.instances, 0, bytemuck::cast_slice(pose));
        if self.case == Case::ColorEach {
            fill_colors(&mut self.colors.1, self.color_step);
            self.queue.write_buffer(&self.colors.0, 0, bytemuck::cast_slice(&self.colors.1));
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
            color_attachments: &[Some(RenderPassColorAttachment {
                view: &self.targets[0],
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(RenderPassDepthStencilAttachment {
                view: &self.targets[1],
                depth_ops: Some(Operations { load: LoadOp::Clear(1.0), store: StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        self.draw(&mut pass, pose.len() as u32);
        drop(pass);
        self.commands = Some(encoder.finish());
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        self.queue.submit(self.commands.take());
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let buffer = &self.device.create_buffer(&BufferDescriptor {
            label: None,
            size: (SIZE * SIZE * 4) as u64,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let color = self.targets[0].texture();
        let layout =
            TexelCopyBufferLayout { bytes_per_row: Some(SIZE as u32 * 4), ..Default::default() };
        encoder.copy_texture_to_buffer(
            color.as_image_copy(),
            TexelCopyBufferInfo { buffer, layout },
            color.size(),
        );
        self.queue.submit([encoder.finish()]);
        buffer.map_async(MapMode::Read, .., drop);
        self.device.poll(PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..)?.to_vec())
    }
}
