//! A shader's variants, each made when it is first needed and then kept. Failures are kept too, so that a
//! broken one is not compiled again in every frame; but not a lack of memory, which may pass.

use super::{
    Device, Inputs, Names, Object, UniformSource, Warnings,
    programs::{Program, cacheable},
};
use crate::{
    abi,
    error::{Code, Result, error},
    handle::Handle,
    shader::{
        self, ALL_COMPONENTS, ClipDepth, Numbering, Source, StorageKind, UniformType, Variant,
        lifting::{self, Liftable},
    },
};

/// The most vec4 that lifted uniforms add to an instance.
pub const MAX_LIFTED_SIZE: usize = 8;
/// If all that can be lifted takes no more vec4 than this, all is lifted at once. One variant then serves
/// whichever uniforms change.
const SMALL_LIFTED_SIZE: u32 = 4;

/// What draws a visual whose state has no shader. It has no handle.
pub struct BuiltInShader {
    pub name: &'static str,
    pub source: Source,
}

/// Something that a program wants of its mesh or state. The fields are as in `abi::ShaderVariable`.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: u32,
    pub value_type: u32,
    pub count: u32,
}

pub struct Shader {
    label: String,
    source: Source,
    components: u32,
    programs: Vec<(Variant, Result<Program>)>,
    has_lighting: bool,
    follows_camera: bool,
    has_warned_of_shadow: bool,
    /// Whether its fragment stage has a part in its shadow.
    pub discards: bool,
    pub reads_instance_index: bool,
    /// How far it moves vertices, if that is known.
    pub reach: Option<f32>,
    /// The uniforms that this device can take from instances, with their ids.
    pub liftable: Vec<(Handle, Liftable)>,
    /// Each has the uniforms of the one before it, and more.
    pub lifted: Vec<Lifted>,
    /// After a warm-up the host counts on nothing more being compiled.
    is_warmed_up: bool,
}

/// A shader with some of its uniforms in the instance data.
pub struct Lifted {
    /// A bit for each of the original's `liftable`.
    pub uniforms: u32,
    pub shader: Shader,
}

impl Shader {
    pub fn new(label: &str, source: Source) -> Self {
        Self {
            label: label.into(),
            components: source.components(),
            programs: Vec::new(),
            has_lighting: source.has_lighting(),
            follows_camera: source.follows_camera(),
            has_warned_of_shadow: false,
            discards: source.discards(),
            reads_instance_index: source.reads_instance_index(),
            reach: shader::reach(source.text(shader::Stage::Vertex)),
            liftable: Vec::new(),
            lifted: Vec::new(),
            is_warmed_up: false,
            source,
        }
    }

    /// Checks that the shader compiles: with all components, and as each variant that `old` had.
    pub fn compiled(
        mut self,
        device: &mut dyn Device,
        names: &Names,
        clip_depth: ClipDepth,
        old: Option<&Self>,
    ) -> Result<Self> {
        let full = Variant { components: ALL_COMPONENTS, clip_depth, ..Variant::PLAIN };
        // What the old source never tested tells nothing of the meshes in use.
        let untested = old.map_or(0, |old| ALL_COMPONENTS & !old.components);
        let old = old.filter(|old| old.is_compute() == self.is_compute());
        let used = old.into_iter().flat_map(|old| &old.programs).filter(|each| each.1.is_ok());
        let mut variants = [full]
            .into_iter()
            .chain(used.map(|each| Variant { components: each.0.components | untested, ..each.0 }));
        match variants.try_for_each(|variant| self.program(device, names, variant).map(drop)) {
            Ok(()) => {
                self.find_liftable(device, names);
                Ok(self)
            }
            Err(error) => {
                self.destroy(device);
                Err(error)
            }
        }
    }

    pub fn program(
        &mut self,
        device: &mut dyn Device,
        names: &Names,
        wanted: Variant,
    ) -> Result<&mut Program> {
        let wanted = if self.is_compute() { Variant { components: 0, ..wanted } } else { wanted };
        let light = if self.has_lighting { wanted.light } else { 0 };
        let numbering =
            if self.reads_instance_index { wanted.numbering } else { Numbering::Carried };
        let variant =
            Variant { components: wanted.components & self.components, light, numbering, ..wanted };
        let known = self.programs.iter().position(|known| known.0 == variant);
        let at = known.unwrap_or(self.programs.len());
        if known.is_none() {
            let program = cacheable(Program::new(device, names, &self.source, variant))?;
            if let Ok(program) = &program {
                device.label(Object::Program(program.id), &self.label);
            }
            self.programs.push((variant, program));
        }
        self.programs[at].1.as_mut().map_err(|error| error.clone())
    }

    pub fn is_compute(&self) -> bool {
        self.source.is_compute
    }

    /// Whether it can be drawn into a shadow map.
    pub fn can_cast(&mut self, warnings: &mut Warnings) -> bool {
        if !self.follows_camera && !std::mem::replace(&mut self.has_warned_of_shadow, true) {
            let label = &self.label;
            warnings.add(error!(Unsupported, "the shader {label:?} casts no shadow, since it uses neither kakan_clip nor kakan_projection"));
        }
        self.follows_camera
    }

    /// The parts of `wanted.light` with which the shader fits the device. What has to go is warned of.
    #[inline(never)]
    pub fn fitting_light(
        &mut self,
        device: &mut dyn Device,
        names: &Names,
        wanted: Variant,
        warnings: &mut Warnings,
    ) -> u8 {
        let shadows = Variant::SHADOWS | Variant::SUN_SHADOWS;
        let steps = [
            (0, ""),
            (0, "normal maps"),
            (Variant::LAMPS, "lamps"),
            (Variant::LAMPS | Variant::SKY_PICTURE, "lamps or the sky's picture"),
            (
                Variant::LAMPS | Variant::SKY_PICTURE | shadows,
                "lamps, the sky's picture or shadows",
            ),
        ];
        let known = self.programs.len();
        let mut cause = None;
        for (left_out, words) in steps {
            let light =
                wanted.light & !left_out | if cause.is_some() { Variant::SPARING } else { 0 };
            match self.program(device, names, Variant { light, ..wanted }).map(drop) {
                Err(error) if matches!(error.code(), Code::Limit | Code::Shader) => {
                    _ = cause.get_or_insert(error)
                }
                Err(_) => return light,
                Ok(()) => {
                    if let Some(cause) = cause.filter(|_| self.programs.len() > known) {
                        warnings.add(
                            cause
                                .about(format_args!("the shader {:?} gets no {words}", self.label)),
                        );
                    }
                    return light;
                }
            }
        }
        wanted.light
    }

    /// What the variant with all components takes, if [`Shader::compiled`] made the shader.
    pub fn full_inputs(&self) -> Option<&Inputs> {
        Some(&self.programs.first()?.1.as_ref().ok()?.inputs)
    }

    fn find_liftable(&mut self, device: &dyn Device, names: &Names) {
        let device = device.capabilities();
        let Some(inputs) = self
            .full_inputs()
            .filter(|_| device.has(abi::FEATURE_INSTANCING) && !self.is_compute())
        else {
            return;
        };
        let of_state = inputs
            .uniforms
            .iter()
            .filter(|(slot, source)| slot.count == 1 && matches!(source, UniformSource::State(_)));
        // Backends list uniforms in different orders, and must still come to the same choice.
        let mut candidates: Vec<&str> = of_state.map(|(slot, _)| slot.name.as_str()).collect();
        candidates.sort_unstable();
        let mut liftable =
            lifting::liftable(&self.source, candidates.into_iter(), u32::BITS as usize);
        liftable.retain(|each| device.has(abi::FEATURE_MODERN_GLSL) || !each.needs_modern_glsl());
        let with_id = |each: Liftable| Some((names.intern(&each.name).ok()?, each));
        self.liftable = liftable.into_iter().filter_map(with_id).collect();
    }

    /// The index in `lifted` of the variant for jobs that differ in the uniforms `changing`, which has a bit
    /// for each of `liftable`. The variant has as many of them as it can. `None` if that is none at all.
    pub fn choose_lifted(
        &mut self,
        changing: u32,
        max_attributes: usize,
        is_warm_up: bool,
    ) -> Option<usize> {
        let known = self.lifted.last().map_or(0, |lifted| lifted.uniforms);
        let mut chosen = known;
        if is_warm_up || (!self.is_warmed_up && changing & !known != 0) {
            let attributes = self.programs.first()?.1.as_ref().ok()?.attributes.len();
            let room = max_attributes.saturating_sub(attributes).min(MAX_LIFTED_SIZE) as u32;
            let lifts_all = is_warm_up || self.size_of(u32::MAX) <= SMALL_LIFTED_SIZE;
            for wanted in [changing, if lifts_all { u32::MAX } else { 0 }] {
                for bit in (0..self.liftable.len()).map(|index| 1 << index & wanted) {
                    if self.size_of(chosen | bit) <= room {
                        chosen |= bit;
                    }
                }
            }
        }
        self.is_warmed_up |= is_warm_up;
        if chosen & changing == 0 && !is_warm_up {
            return None;
        }
        if chosen != known {
            let uniforms: Vec<&Liftable> = self.liftable_in(chosen).map(|(_, each)| each).collect();
            let shader = Self::new(&self.label, lifting::lift(&self.source, &uniforms));
            self.lifted.push(Lifted { uniforms: chosen, shader });
        }
        self.lifted.len().checked_sub(1)
    }

    /// Those of `liftable` whose bits are set.
    pub fn liftable_in(&self, uniforms: u32) -> impl Iterator<Item = &(Handle, Liftable)> {
        let numbered = self.liftable.iter().enumerate();
        numbered.filter(move |(index, _)| uniforms >> index & 1 != 0).map(|(_, each)| each)
    }

    fn size_of(&self, uniforms: u32) -> u32 {
        self.liftable_in(uniforms).map(|(_, each)| each.size()).sum()
    }

    /// The variables of the variant with all components, sorted by kind and then by name.
    pub fn variables(&self) -> Vec<Variable> {
        let Some((_, Ok(program))) = self.programs.first() else { return Vec::new() };
        let variable = |kind: u32, name: &String, value_type: u32, count: usize| Variable {
            name: name.clone(),
            kind,
            value_type,
            count: count as u32,
        };
        let attributes = program
            .attributes
            .iter()
            .map(|(name, kind)| variable(abi::VARIABLE_ATTRIBUTE, name, *kind as u32, 1));
        // A block has all of its members, whichever the program reads.
        let blocks = program.inputs.blocks.iter().map(|block| &block.layout);
        let members = blocks.clone().flat_map(|block| &block.members).map(|member| &member.slot);
        let uniforms = members
            .chain(program.inputs.uniforms.iter().map(|(slot, _)| slot))
            .map(|slot| variable(abi::VARIABLE_UNIFORM, &slot.name, slot.kind as u32, slot.count))
            .chain(blocks.map(|block| {
                variable(abi::VARIABLE_UNIFORM, &block.name, UniformType::Vec4 as u32, block.size())
            }));
        let samplers = program
            .inputs
            .samplers
            .iter()
            .map(|(name, kind, _)| variable(abi::VARIABLE_SAMPLER, name, *kind as u32, 1));
        let storage = program.inputs.storage.iter().map(|(slot, _)| match slot.kind {
            StorageKind::Buffer { .. } => variable(abi::VARIABLE_BUFFER, &slot.name, 0, 1),
            StorageKind::Image { format, .. } => {
                variable(abi::VARIABLE_IMAGE, &slot.name, format as u32, 1)
            }
        });
        let mut all: Vec<Variable> = attributes
            .chain(uniforms)
            .chain(samplers)
            .chain(storage)
            .filter(|each| !each.name.starts_with("kakan_"))
            .collect();
        all.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        all.dedup_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name));
        all
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for program in self.programs.into_iter().filter_map(|(_, program)| program.ok()) {
            program.destroy(device);
        }
        for lifted in self.lifted {
            lifted.shader.destroy(device);
        }
    }
}
