//! Descriptor sets. Set 0 is the frame's uniforms, at a dynamic offset; set 1 is a draw's textures; and
//! set 2 has the buffers and images of the programs that have any.
//! All sets live for one frame, so nothing has to be found again when a texture is destroyed.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;

use super::{
    barriers::Use,
    device::{Gpu, Owned},
    failure,
    memory::Image,
    pipeline::comparison,
    transfer::DeviceBuffer,
};
use crate::{
    error::Result,
    frame::Storage,
    gpu::slots::Slots,
    peak::Peak,
    resources::{Filter, MipFilter, Sampling, Wrap},
    shader::FIRST_IMAGE_BINDING,
};

pub const MAX_SAMPLERS: usize = 16;
const POOL_SETS: usize = 256;
const POOL_SAMPLERS: usize = 1024;
/// A buffer or an image counts as so many samplers of a pool.
const STORAGE_WEIGHT: usize = 8;
/// About what a driver takes for one pool.
const POOL_BYTES: usize = POOL_SAMPLERS * 64;

const ALL_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::VERTEX.as_raw()
        | vk::ShaderStageFlags::FRAGMENT.as_raw()
        | vk::ShaderStageFlags::COMPUTE.as_raw(),
);

/// The descriptor pools of one frame in flight.
#[derive(Default)]
pub struct SetPools {
    pools: Vec<Owned<vk::DescriptorPool>>,
    /// How many pools are in use, and what is left in the last of those.
    used: usize,
    sets_left: usize,
    samplers_left: usize,
}

impl SetPools {
    pub fn used_bytes(&self) -> usize {
        self.used * POOL_BYTES
    }

    /// Frees all sets, and the pools that recent frames have not needed.
    pub fn reset(&mut self, gpu: &Gpu, peak: &Peak) -> Result<()> {
        for pool in &self.pools[..self.used] {
            // SAFETY: the GPU has finished with the slot.
            unsafe { gpu.reset_descriptor_pool(pool.raw, Default::default()) }.map_err(failure)?;
        }
        self.used = 0;
        self.sets_left = 0;
        if peak.is_oversized(self.pools.len() * POOL_BYTES) {
            self.pools.truncate(peak.bytes() / POOL_BYTES);
            self.pools.shrink_to_fit();
        }
        Ok(())
    }

    fn allocate(
        &mut self,
        gpu: &Arc<Gpu>,
        layout: vk::DescriptorSetLayout,
        samplers: usize,
    ) -> Result<vk::DescriptorSet> {
        if self.sets_left == 0 || self.samplers_left < samplers {
            if self.used == self.pools.len() {
                self.pools.try_reserve(1)?;
                let sizes = [
                    vk::DescriptorPoolSize {
                        ty: vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
                        descriptor_count: 1,
                    },
                    vk::DescriptorPoolSize {
                        ty: vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
                        descriptor_count: POOL_SAMPLERS as u32,
                    },
                    vk::DescriptorPoolSize {
                        ty: vk::DescriptorType::STORAGE_BUFFER,
                        descriptor_count: (POOL_SAMPLERS / STORAGE_WEIGHT) as u32,
                    },
                    vk::DescriptorPoolSize {
                        ty: vk::DescriptorType::STORAGE_IMAGE,
                        descriptor_count: (POOL_SAMPLERS / STORAGE_WEIGHT) as u32,
                    },
                ];
                let info = vk::DescriptorPoolCreateInfo::default()
                    .max_sets(POOL_SETS as u32)
                    .pool_sizes(&sizes);
                // SAFETY: the info is complete.
                self.pools.push(gpu.own(unsafe { gpu.create_descriptor_pool(&info, None) })?);
            }
            self.used += 1;
            self.sets_left = POOL_SETS;
            self.samplers_left = POOL_SAMPLERS;
        }
        self.sets_left -= 1;
        self.samplers_left -= samplers;
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[self.used - 1].raw)
            .set_layouts(&layouts);
        let mut set = vk::DescriptorSet::null();
        // SAFETY: the pool has room for the one set. The wrapper in `ash` would allocate a `Vec`.
        unsafe { (gpu.fp_v1_0().allocate_descriptor_sets)(gpu.handle(), &info, &mut set) }
            .result()
            .map_err(failure)?;
        Ok(set)
    }
}

pub struct Layouts {
    gpu: Arc<Gpu>,
    uniforms: Owned<vk::DescriptorSetLayout>,
    /// Indexed by the number of samplers. All agree on set 0, so it stays bound from one to the next.
    by_samplers: Vec<(Owned<vk::PipelineLayout>, Owned<vk::DescriptorSetLayout>)>,
    /// The same with set 2, by the number of samplers and a bit for each of its bindings.
    with_storage:
        FxHashMap<(usize, u32), (Owned<vk::PipelineLayout>, Owned<vk::DescriptorSetLayout>)>,
    samplers: FxHashMap<Sampling, Owned<vk::Sampler>>,
}

impl Layouts {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let set_layout = |kind: vk::DescriptorType, count: usize| {
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(ALL_STAGES);
            let bindings: Vec<_> = (0..count as u32).map(|index| binding.binding(index)).collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the counts are within what Vulkan guarantees.
            gpu.own(unsafe { gpu.create_descriptor_set_layout(&info, None) })
        };
        let uniforms = set_layout(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, 1)?;
        let by_samplers = (0..=MAX_SAMPLERS).map(|count| {
            let textures = set_layout(vk::DescriptorType::COMBINED_IMAGE_SAMPLER, count)?;
            let sets = [uniforms.raw, textures.raw];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            // SAFETY: both set layouts are alive.
            Ok((gpu.own(unsafe { gpu.create_pipeline_layout(&info, None) })?, textures))
        });
        let by_samplers = by_samplers.collect::<Result<_>>()?;
        Ok(Self {
            gpu: gpu.clone(),
            uniforms,
            by_samplers,
            with_storage: FxHashMap::default(),
            samplers: FxHashMap::default(),
        })
    }

    pub fn pipeline_layout(&self, samplers: usize) -> vk::PipelineLayout {
        self.by_samplers[samplers].0.raw
    }

    /// The layouts of a program's pipelines and of its set 2. `bindings` has a bit for each binding of that.
    pub fn storage_layouts(
        &mut self,
        samplers: usize,
        bindings: u32,
    ) -> Result<(vk::PipelineLayout, vk::DescriptorSetLayout)> {
        if let Some((pipeline, set)) = self.with_storage.get(&(samplers, bindings)) {
            return Ok((pipeline.raw, set.raw));
        }
        let describe = |binding: u32| {
            let (kind, stages) = match binding < FIRST_IMAGE_BINDING {
                true => (vk::DescriptorType::STORAGE_BUFFER, ALL_STAGES),
                false => (vk::DescriptorType::STORAGE_IMAGE, vk::ShaderStageFlags::COMPUTE),
            };
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(stages)
        };
        let listed: Vec<_> =
            (0..u32::BITS).filter(|bit| bindings >> bit & 1 != 0).map(describe).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&listed);
        let gpu = &self.gpu;
        // SAFETY: the description is whole, and the program's counts have been checked against the device's limits.
        let set = gpu.own(unsafe { gpu.create_descriptor_set_layout(&info, None) })?;
        let sets = [self.uniforms.raw, self.by_samplers[samplers].1.raw, set.raw];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        // SAFETY: the layouts are of this device.
        let pipeline = gpu.own(unsafe { gpu.create_pipeline_layout(&info, None) })?;
        let raws = (pipeline.raw, set.raw);
        self.with_storage.insert((samplers, bindings), (pipeline, set));
        Ok(raws)
    }

    /// Gives a set 2 with this storage, and the layout to bind it with.
    pub fn storage_set(
        &mut self,
        pools: &mut SetPools,
        samplers: usize,
        storage: &[Storage],
        (buffers, images): (&Slots<DeviceBuffer>, &Slots<Image>),
    ) -> Result<(vk::PipelineLayout, vk::DescriptorSet)> {
        let binding_of = |each: &Storage| match *each {
            Storage::Buffer { binding, .. } => binding,
            Storage::Image { binding, .. } => FIRST_IMAGE_BINDING + binding,
        };
        let bindings = storage.iter().fold(0, |bits, each| bits | 1 << binding_of(each));
        let (pipeline_layout, set_layout) = self.storage_layouts(samplers, bindings)?;
        let set = pools.allocate(&self.gpu, set_layout, storage.len() * STORAGE_WEIGHT)?;
        for each in storage {
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding_of(each));
            let mut buffer_info = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
            let mut image_info =
                [vk::DescriptorImageInfo::default().image_layout(Use::Storage.layout())];
            let write = match *each {
                Storage::Buffer { buffer, .. } => {
                    buffer_info[0].buffer = buffers[buffer.0].buffer.object.raw;
                    write
                        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                        .buffer_info(&buffer_info)
                }
                Storage::Image { texture, mip, .. } => {
                    image_info[0].image_view = images[texture.0].stored[mip as usize].raw;
                    write.descriptor_type(vk::DescriptorType::STORAGE_IMAGE).image_info(&image_info)
                }
            };
            // SAFETY: the set is new, and has this binding with this type.
            unsafe { self.gpu.update_descriptor_sets(&[write], &[]) };
        }
        Ok((pipeline_layout, set))
    }

    /// `stream` must reach `range` bytes past the last offset that is bound. A driver may copy all
    /// of them for each draw.
    pub fn uniform_set(
        &self,
        pools: &mut SetPools,
        stream: vk::Buffer,
        range: usize,
    ) -> Result<vk::DescriptorSet> {
        let set = pools.allocate(&self.gpu, self.uniforms.raw, 0)?;
        let buffers = [vk::DescriptorBufferInfo { buffer: stream, offset: 0, range: range as u64 }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC);
        // SAFETY: the set is new, and the buffer is alive.
        unsafe { self.gpu.update_descriptor_sets(&[write.buffer_info(&buffers)], &[]) };
        Ok(set)
    }

    pub fn texture_set(
        &mut self,
        pools: &mut SetPools,
        textures: impl ExactSizeIterator<Item = (vk::ImageView, vk::ImageLayout, Sampling)>,
    ) -> Result<vk::DescriptorSet> {
        let count = textures.len();
        let set = pools.allocate(&self.gpu, self.by_samplers[count].1.raw, count)?;
        let mut images = [vk::DescriptorImageInfo::default(); MAX_SAMPLERS];
        for (image, (image_view, image_layout, sampling)) in images.iter_mut().zip(textures) {
            *image = vk::DescriptorImageInfo {
                sampler: self.sampler(sampling)?,
                image_view,
                image_layout,
            };
        }
        // One write runs on through the following bindings, since they are all alike.
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
        // SAFETY: the set is new and has `count` bindings, and the views are alive.
        unsafe { self.gpu.update_descriptor_sets(&[write.image_info(&images[..count])], &[]) };
        Ok(set)
    }

    fn sampler(&mut self, sampling: Sampling) -> Result<vk::Sampler> {
        if let Some(known) = self.samplers.get(&sampling) {
            return Ok(known.raw);
        }
        let filter = if sampling.filter == Filter::Linear {
            vk::Filter::LINEAR
        } else {
            vk::Filter::NEAREST
        };
        let [u, v, w] =
            [sampling.wrap[0], sampling.wrap[1], sampling.wrap_w].map(|wrap| match wrap {
                Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
                Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
                Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            });
        let info = vk::SamplerCreateInfo::default()
            .min_filter(filter)
            .mag_filter(filter)
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .mipmap_mode(if sampling.mip_filter == MipFilter::Linear {
                vk::SamplerMipmapMode::LINEAR
            } else {
                vk::SamplerMipmapMode::NEAREST
            })
            .max_lod(if sampling.mip_filter == MipFilter::Off { 0.0 } else { vk::LOD_CLAMP_NONE })
            .anisotropy_enable(sampling.anisotropy > 1)
            .max_anisotropy(sampling.anisotropy.into())
            .compare_enable(sampling.compare.is_some())
            .compare_op(sampling.compare.map_or(vk::CompareOp::NEVER, comparison));
        // SAFETY: the sampling is fitted to what the device has.
        let sampler = self.gpu.own(unsafe { self.gpu.create_sampler(&info, None) })?;
        Ok(self.samplers.entry(sampling).or_insert(sampler).raw)
    }
}
