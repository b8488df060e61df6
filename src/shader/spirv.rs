//! Reads a program's interface out of glslang's SPIR-V, and renumbers it as [`super::Spirv`] says.

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    BlockMember, Interface, Numbers, STORAGE_SET, SamplerShape, SamplerType, StorageKind,
    StorageSlot, UniformBlock, UniformSlot, UniformType, hidden_block, restore_names,
};
use crate::error::{Error, Result, ensure, error};

const HEADER_WORDS: usize = 5;
/// Vulkan guarantees 16 KiB for a uniform block, and 16 locations for varyings and built-ins.
const MAX_BLOCK_WORDS: usize = 4096;
const MAX_VARYINGS: u32 = 16;
/// The block in which glslang gathers the plain uniforms.
const DEFAULT_BLOCK: &str = "gl_DefaultUniformBlock";
const LOCAL_SIZE: u32 = 17;
const MAX_NESTING: u32 = 64;
/// An entry point's words before its variables: the opcode, the model, the function, and two for "main".
const ENTRY_WORDS: usize = 5;

mod op {
    pub const NAME: u32 = 5;
    pub const MEMBER_NAME: u32 = 6;
    pub const ENTRY_POINT: u32 = 15;
    pub const EXECUTION_MODE: u32 = 16;
    pub const TYPE_BOOL: u32 = 20;
    pub const TYPE_INT: u32 = 21;
    pub const TYPE_FLOAT: u32 = 22;
    pub const TYPE_VECTOR: u32 = 23;
    pub const TYPE_MATRIX: u32 = 24;
    pub const TYPE_IMAGE: u32 = 25;
    pub const TYPE_SAMPLED_IMAGE: u32 = 27;
    pub const TYPE_ARRAY: u32 = 28;
    pub const TYPE_RUNTIME_ARRAY: u32 = 29;
    pub const TYPE_STRUCT: u32 = 30;
    pub const TYPE_POINTER: u32 = 32;
    pub const CONSTANT: u32 = 43;
    pub const FUNCTION_CALL: u32 = 57;
    pub const VARIABLE: u32 = 59;
    pub const IMAGE_TEXEL_POINTER: u32 = 60;
    pub const LOAD: u32 = 61;
    pub const ACCESS_CHAIN: u32 = 65;
    pub const ARRAY_LENGTH: u32 = 68;
    pub const DECORATE: u32 = 71;
    pub const MEMBER_DECORATE: u32 = 72;
}

mod decoration {
    pub const ROW_MAJOR: u32 = 4;
    pub const ARRAY_STRIDE: u32 = 6;
    pub const MATRIX_STRIDE: u32 = 7;
    pub const LOCATION: u32 = 30;
    pub const BINDING: u32 = 33;
    pub const SET: u32 = 34;
    pub const OFFSET: u32 = 35;
}

mod storage {
    pub const SAMPLER: u32 = 0;
    pub const INPUT: u32 = 1;
    pub const UNIFORM: u32 = 2;
    pub const OUTPUT: u32 = 3;
    pub const WORKGROUP: u32 = 4;
}

struct Variable {
    id: u32,
    /// The type that the variable points to.
    kind: u32,
    storage: u32,
    name: String,
    type_name: String,
    read: bool,
}

#[derive(Default)]
struct Module {
    /// The opcode and the operands after the result, of each type and constant.
    definitions: FxHashMap<u32, (u32, Vec<u32>)>,
    /// Where in the code each decoration's value stands.
    decorations: FxHashMap<(u32, u32), usize>,
    member_decorations: FxHashMap<(u32, u32, u32), u32>,
    member_names: FxHashMap<(u32, u32), String>,
    variables: Vec<Variable>,
    /// The buffers and images, which have their bindings already.
    in_storage_set: FxHashSet<u32>,
    group_size: [u32; 3],
    /// Where the entry point's instruction starts.
    entry: usize,
    /// How many parts of uniforms have been looked at. Nested arrays and structs multiply them.
    steps: Cell<usize>,
}

fn malformed() -> Error {
    error!(Shader, "the compiler's output is malformed")
}

fn too_large() -> Error {
    error!(Limit, "the uniforms take more than the limit of 16 KiB")
}

fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    restore_names(&String::from_utf8_lossy(&bytes.collect::<Vec<_>>()))
}

impl Module {
    fn parse(code: &[u32]) -> Result<Self> {
        let mut module = Self::default();
        let mut names = FxHashMap::default();
        let mut read = FxHashSet::default();
        let mut variables = Vec::new();
        let mut at = HEADER_WORDS;
        let mut depths = FxHashMap::default();
        while let Some(head) = code.get(at) {
            let opcode = head & 0xFFFF;
            let length = (head >> 16) as usize;
            match (opcode, code.get(at + 1..at + length).ok_or_else(malformed)?) {
                (op::NAME, [id, name @ ..]) => _ = names.insert(*id, string(name)),
                (op::MEMBER_NAME, [id, member, name @ ..]) => {
                    module.member_names.insert((*id, *member), string(name));
                }
                (op::ENTRY_POINT, _) if length >= ENTRY_WORDS => module.entry = at,
                (op::EXECUTION_MODE, &[_, LOCAL_SIZE, x, y, z]) => module.group_size = [x, y, z],
                (op::DECORATE, &[id, decoration::SET, STORAGE_SET]) => {
                    _ = module.in_storage_set.insert(id)
                }
                (op::TYPE_BOOL..=op::TYPE_POINTER, [id, rest @ ..])
                | (op::CONSTANT, [_, id, rest @ ..]) => {
                    // An id cannot be defined once it is in use, so no type can hold itself.
                    let parts = match opcode {
                        op::TYPE_STRUCT => rest,
                        op::TYPE_VECTOR
                        | op::TYPE_MATRIX
                        | op::TYPE_ARRAY
                        | op::TYPE_RUNTIME_ARRAY => rest.get(..1).ok_or_else(malformed)?,
                        _ => &[],
                    };
                    let depth =
                        parts.iter().map(|&part| *depths.entry(part).or_insert(0) + 1).max();
                    let depth = depth.unwrap_or(0);
                    ensure!(
                        depth <= MAX_NESTING,
                        Limit,
                        "types are nested deeper than the limit of {MAX_NESTING}"
                    );
                    if depths.insert(*id, depth).is_some() {
                        return Err(malformed());
                    }
                    module.definitions.insert(*id, (opcode, rest.to_vec()));
                }
                (op::VARIABLE, [pointer, id, storage @ ..=storage::WORKGROUP, ..]) => {
                    variables.push((*pointer, *id, *storage));
                }
                (
                    op::LOAD | op::ACCESS_CHAIN | op::ARRAY_LENGTH | op::IMAGE_TEXEL_POINTER,
                    [_, _, pointer, ..],
                ) => _ = read.insert(*pointer),
                (op::FUNCTION_CALL, [_, _, _, arguments @ ..]) => read.extend(arguments),
                (op::DECORATE, [id, decoration, _]) => {
                    module.decorations.insert((*id, *decoration), at + 3);
                }
                (op::MEMBER_DECORATE, [id, member, decoration::ROW_MAJOR]) => {
                    module.member_decorations.insert((*id, *member, decoration::ROW_MAJOR), 1);
                }
                (op::MEMBER_DECORATE, [id, member, decoration, value]) => {
                    module.member_decorations.insert((*id, *member, *decoration), *value);
                }
                _ => {}
            }
            at += length;
        }
        for (pointer, id, storage) in variables {
            let (op::TYPE_POINTER, &[_, kind]) = module.definition(pointer) else {
                return Err(malformed());
            };
            let name = names.remove(&id).unwrap_or_default();
            let type_name = names.get(&kind).cloned().unwrap_or_default();
            module.variables.push(Variable {
                id,
                kind,
                storage,
                name,
                type_name,
                read: read.contains(&id),
            });
        }
        if module.entry == 0 && !code.is_empty() { Err(malformed()) } else { Ok(module) }
    }

    fn definition(&self, id: u32) -> (u32, &[u32]) {
        self.definitions.get(&id).map_or((0, &[]), |(opcode, operands)| (*opcode, operands))
    }

    fn constant(&self, id: u32) -> u32 {
        self.definition(id).1.first().copied().unwrap_or(0)
    }

    /// The host's variables of one storage class. Built-in inputs and outputs have no location.
    fn declared(&self, storage: u32) -> impl Iterator<Item = &Variable> {
        let is_io = matches!(storage, storage::INPUT | storage::OUTPUT);
        self.variables.iter().filter(move |variable| {
            let located = self.decorations.contains_key(&(variable.id, decoration::LOCATION));
            variable.storage == storage
                && (located || !is_io)
                && !self.in_storage_set.contains(&variable.id)
        })
    }

    fn decorate(&self, code: &mut [u32], id: u32, decoration: u32, value: usize) -> Result<()> {
        code[*self.decorations.get(&(id, decoration)).ok_or_else(malformed)?] = value as u32;
        Ok(())
    }

    /// Takes variables out of the entry point's interface. This moves code, so it must come last.
    fn remove_from_interface(&self, code: &mut Vec<u32>, ids: &[u32]) {
        let list = self.entry + ENTRY_WORDS;
        let end = self.entry + (code[self.entry] >> 16) as usize;
        let kept: Vec<u32> =
            code[list..end].iter().copied().filter(|id| !ids.contains(id)).collect();
        code[self.entry] = (((ENTRY_WORDS + kept.len()) as u32) << 16) | op::ENTRY_POINT;
        code.splice(list..end, kept);
    }

    fn uniform_type(&self, id: u32) -> Option<UniformType> {
        use UniformType::{Float, Int, Ivec2, Ivec3, Ivec4, Mat2, Mat3, Mat4, Vec2, Vec3, Vec4};
        match self.definition(id) {
            (op::TYPE_FLOAT, [32]) => Some(Float),
            (op::TYPE_INT, [32, _]) => Some(Int),
            (op::TYPE_VECTOR | op::TYPE_MATRIX, &[part, count]) => {
                match (self.uniform_type(part)?, count) {
                    (Float, 2..=4) => Some([Vec2, Vec3, Vec4][count as usize - 2]),
                    (Int, 2..=4) => Some([Ivec2, Ivec3, Ivec4][count as usize - 2]),
                    (Vec2, 2) => Some(Mat2),
                    (Vec3, 3) => Some(Mat3),
                    (Vec4, 4) => Some(Mat4),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The bytes from the start of a value to its end. An array with no length has one element. A shared
    /// variable has no layout, so its parts count as packed. `matrix_stride` is 0 then.
    fn size_of(&self, code: &[u32], id: u32, (matrix_stride, is_row_major): (u32, bool)) -> u64 {
        // Structs of structs can have far more parts than the source has words.
        if self.steps.replace(self.steps.get() + 1) > 1 << 20 {
            return u64::MAX;
        }
        let inner = |part: u32| self.size_of(code, part, (matrix_stride, is_row_major));
        let stride =
            self.decorations.get(&(id, decoration::ARRAY_STRIDE)).map(|&at| u64::from(code[at]));
        match self.definition(id) {
            (op::TYPE_VECTOR, &[_, count]) => 4 * u64::from(count),
            (op::TYPE_MATRIX, &[column, count]) => {
                let columns = (u64::from(count), inner(column) / 4);
                let (vectors, length) = if is_row_major { (columns.1, columns.0) } else { columns };
                vectors.saturating_sub(1) * u64::from(matrix_stride).max(4 * length) + 4 * length
            }
            (op::TYPE_ARRAY, &[element, length]) => {
                let size = inner(element);
                let others = u64::from(self.constant(length).saturating_sub(1));
                others.saturating_mul(stride.unwrap_or(size)).saturating_add(size)
            }
            // Its length is the room for it over its stride.
            (op::TYPE_RUNTIME_ARRAY, &[element]) => stride.unwrap_or_else(|| inner(element)),
            (op::TYPE_STRUCT, members) => (0..).zip(members).fold(0, |end, (index, &member)| {
                let value =
                    |decoration| self.member_decorations.get(&(id, index, decoration)).copied();
                let matrices = (
                    value(decoration::MATRIX_STRIDE).unwrap_or(0),
                    value(decoration::ROW_MAJOR).is_some(),
                );
                let start = value(decoration::OFFSET).map_or(end, u64::from);
                end.max(start.saturating_add(self.size_of(code, member, matrices)))
            }),
            _ => 4,
        }
    }

    /// How many locations a varying of this type takes.
    fn locations(&self, id: u32) -> u32 {
        match self.definition(id) {
            (op::TYPE_ARRAY, &[part, length]) => {
                self.locations(part).saturating_mul(self.constant(length))
            }
            (op::TYPE_MATRIX, &[_, columns]) => columns,
            _ => 1,
        }
    }

    fn sampler_type(&self, id: u32) -> Option<SamplerType> {
        let (op::TYPE_SAMPLED_IMAGE, &[image]) = self.definition(id) else { return None };
        // The texel, the dimensions (2D, 3D or cube), the comparison, the layers and the samples.
        let (op::TYPE_IMAGE, &[texel, dimensions, compares, layers, 0, ..]) =
            self.definition(image)
        else {
            return None;
        };
        let numbers = match self.definition(texel) {
            (op::TYPE_FLOAT, [32]) => Numbers::Float,
            (op::TYPE_INT, [32, 0]) => Numbers::Unsigned,
            (op::TYPE_INT, [32, 1]) => Numbers::Signed,
            _ => return None,
        };
        let shape = match (dimensions, layers) {
            (1, 0) => SamplerShape::Flat,
            (1, 1) => SamplerShape::Array,
            (2, 0) => SamplerShape::Volume,
            (3, 0) => SamplerShape::Cube,
            _ => return None,
        };
        SamplerType::all().find(|kind| {
            (kind.shape(), kind.numbers(), u32::from(kind.is_shadow()))
                == (shape, numbers, compares)
        })
    }

    /// The type that a plain value is set as, and how many columns it has.
    fn value_type(&self, id: u32) -> Option<(UniformType, usize)> {
        match (self.uniform_type(id), self.definition(id)) {
            (Some(kind), _) => Some((kind, kind.shape().0)),
            (None, (op::TYPE_MATRIX, &[column, count @ 2..=4])) => Some((
                self.uniform_type(column).filter(|kind| kind.shape().0 == 1)?,
                count as usize,
            )),
            _ => None,
        }
    }

    /// Adds a member for each plain value or array of them in `outer`, which is of type `id`.
    fn flatten(
        &self,
        code: &[u32],
        id: u32,
        outer: BlockMember,
        into: &mut Vec<BlockMember>,
    ) -> Result<()> {
        if self.steps.replace(self.steps.get() + 1) > 4 * MAX_BLOCK_WORDS {
            return Err(too_large());
        }
        let slot = outer.slot;
        match self.definition(id) {
            (op::TYPE_STRUCT, members) => {
                for (index, &member) in (0..).zip(members) {
                    let value = |decoration| self.member_decorations.get(&(id, index, decoration));
                    let words =
                        |decoration| value(decoration).map_or(0, |bytes| *bytes as usize / 4);
                    let name = self.member_names.get(&(id, index)).ok_or_else(malformed)?;
                    let dot = if slot.name.is_empty() { "" } else { "." };
                    let slot = UniformSlot {
                        name: format!("{}{dot}{name}", slot.name),
                        offset: slot.offset + words(decoration::OFFSET),
                        column_stride: words(decoration::MATRIX_STRIDE),
                        ..slot
                    };
                    let is_row_major = value(decoration::ROW_MAJOR).is_some();
                    self.flatten(code, member, BlockMember { slot, is_row_major, ..outer }, into)?;
                }
            }
            (op::TYPE_ARRAY, &[element, length]) => {
                let stride =
                    self.decorations.get(&(id, decoration::ARRAY_STRIDE)).ok_or_else(malformed)?;
                let count = self.constant(length) as usize;
                let element_stride = code[*stride] as usize / 4;
                if count.saturating_mul(element_stride) > MAX_BLOCK_WORDS {
                    return Err(too_large());
                }
                if self.value_type(element).is_some() {
                    let slot = UniformSlot { count, element_stride, ..slot };
                    return self.flatten(code, element, BlockMember { slot, ..outer }, into);
                }
                for index in 0..count {
                    let name = format!("{}[{index}]", slot.name);
                    let offset = slot.offset + index * element_stride;
                    let slot = UniformSlot { name, offset, ..slot };
                    self.flatten(code, element, BlockMember { slot, ..outer }, into)?;
                }
            }
            _ => {
                let unsupported =
                    || error!(Shader, "uniform `{}` is of a type that GLSL 3.30 lacks", slot.name);
                let (kind, columns) = self.value_type(id).ok_or_else(unsupported)?;
                if slot.offset.max(slot.column_stride) > MAX_BLOCK_WORDS {
                    return Err(too_large());
                }
                let count = slot.count * columns / kind.shape().0;
                let is_row_major = outer.is_row_major && columns > 1;
                into.push(BlockMember {
                    slot: UniformSlot { kind, count, ..slot },
                    columns,
                    is_row_major,
                });
            }
        }
        Ok(())
    }

    /// The members of a block, with this name before each of theirs.
    fn members(&self, code: &[u32], block: &Variable, name: &str) -> Result<Vec<BlockMember>> {
        let slot = UniformSlot {
            name: name.into(),
            kind: UniformType::Float,
            count: 1,
            offset: 0,
            element_stride: 0,
            column_stride: 0,
        };
        let mut members = Vec::new();
        self.flatten(
            code,
            block.kind,
            BlockMember { slot, columns: 1, is_row_major: false },
            &mut members,
        )?;
        Ok(members)
    }

    fn bind_uniforms(&self, code: &mut [u32], interface: &mut Interface) -> Result<()> {
        for block in self.declared(storage::UNIFORM) {
            if block.type_name != DEFAULT_BLOCK {
                return Err(hidden_block(&block.type_name));
            }
            for BlockMember { mut slot, columns: own_columns, .. } in
                self.members(code, block, "")?
            {
                let (columns, rows) = slot.kind.shape();
                if columns != own_columns {
                    slot.element_stride = slot.column_stride;
                }
                let last = slot.offset + slot.count.saturating_sub(1) * slot.element_stride;
                let end = last + (columns - 1) * slot.column_stride + rows;
                if end > MAX_BLOCK_WORDS {
                    return Err(too_large());
                }
                interface.block_words = interface.block_words.max(end.next_multiple_of(4));
                match interface.uniforms.iter().find(|known| known.name == slot.name) {
                    Some(known) => ensure!(
                        *known == slot,
                        Shader,
                        "the stages disagree on uniform `{}`",
                        slot.name
                    ),
                    None => interface.uniforms.push(slot),
                }
            }
            self.decorate(code, block.id, decoration::SET, 0)?;
            self.decorate(code, block.id, decoration::BINDING, 0)?;
        }
        for sampler in self.declared(storage::SAMPLER).filter(|sampler| sampler.read) {
            let name = &sampler.name;
            let unusable = || {
                error!(Shader, "sampler `{name}` must be one of {}", SamplerType::NAMES.join(", "))
            };
            let entry = (name.clone(), self.sampler_type(sampler.kind).ok_or_else(unusable)?);
            let binding = interface.samplers.iter().take_while(|known| known.0 != *name).count();
            match interface.samplers.get(binding) {
                Some(known) => {
                    ensure!(*known == entry, Shader, "the stages disagree on sampler `{name}`")
                }
                None => interface.samplers.push(entry),
            }
            self.decorate(code, sampler.id, decoration::SET, 1)?;
            self.decorate(code, sampler.id, decoration::BINDING, binding)?;
        }
        Ok(())
    }
}

/// Adds those of the `declared` buffers and images that a stage uses, and what a compute stage takes of a device.
pub fn add_storage(
    stages: [&[u32]; 2],
    declared: Vec<StorageSlot>,
    interface: &mut Interface,
) -> Result<()> {
    if declared.is_empty() && !stages[1].is_empty() {
        return Ok(());
    }
    let modules = [Module::parse(stages[0])?, Module::parse(stages[1])?];
    for mut slot in declared {
        let sizes = modules.iter().zip(stages).filter_map(|(module, code)| {
            let has_binding = |each: &&Variable| {
                let binding = module.decorations.get(&(each.id, decoration::BINDING));
                module.in_storage_set.contains(&each.id)
                    && binding.is_some_and(|&at| code[at] == slot.vulkan_binding())
            };
            let variable = module.variables.iter().find(has_binding).filter(|each| each.read)?;
            Some(module.size_of(code, variable.kind, (0, false)))
        });
        let Some(size) = sizes.max() else { continue };
        if let StorageKind::Buffer { least_size } = &mut slot.kind {
            *least_size = size;
        }
        interface.storage.push(slot);
    }
    let shared = modules[0]
        .declared(storage::WORKGROUP)
        .map(|each| modules[0].size_of(stages[0], each.kind, (0, false)));
    interface.shared_size = shared.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX);
    interface.group_size = modules[0].group_size;
    Ok(())
}

/// The layouts of the host's uniform blocks, in stages that still have them.
pub fn blocks(stages: &[Vec<u32>; 2]) -> Result<Vec<UniformBlock>> {
    let mut blocks: Vec<UniformBlock> = Vec::new();
    for code in stages {
        let module = Module::parse(code)?;
        for variable in
            module.declared(storage::UNIFORM).filter(|each| each.type_name != DEFAULT_BLOCK)
        {
            let name = variable.type_name.clone();
            let members = module.members(
                code,
                variable,
                if variable.name.is_empty() { "" } else { &name },
            )?;
            let block = UniformBlock { name, members };
            match blocks.iter().find(|known| known.name == block.name) {
                Some(known) => ensure!(
                    *known == block,
                    Shader,
                    "the stages disagree on block `{}`",
                    block.name
                ),
                None => blocks.push(block),
            }
        }
    }
    Ok(blocks)
}

pub fn link(vertex_code: &mut Vec<u32>, fragment_code: &mut Vec<u32>) -> Result<Interface> {
    let vertex = Module::parse(vertex_code)?;
    let fragment = Module::parse(fragment_code)?;
    let mut interface = Interface::default();
    vertex.bind_uniforms(vertex_code, &mut interface)?;
    fragment.bind_uniforms(fragment_code, &mut interface)?;

    // As in GL, what is declared but never read need not be supplied.
    let mut unread_attributes = Vec::new();
    for Variable { id, kind, name, read, .. } in vertex.declared(storage::INPUT) {
        if !read {
            unread_attributes.push(*id);
            continue;
        }
        let kind = vertex.uniform_type(*kind).filter(|&kind| kind as u8 <= UniformType::Vec4 as u8);
        let kind = kind.ok_or_else(|| {
            error!(Shader, "attribute `{name}` must be a float or a vector of floats")
        })?;
        vertex.decorate(vertex_code, *id, decoration::LOCATION, interface.attributes.len())?;
        interface.attributes.push((name.clone(), kind));
    }
    let mut unwritten_varyings = Vec::new();
    for Variable { id, name, read, .. } in fragment.declared(storage::INPUT) {
        if !vertex.declared(storage::OUTPUT).any(|output| output.name == *name) {
            ensure!(
                !read,
                Shader,
                "fragment_source reads varying `{name}`, which vertex_source lacks"
            );
            unwritten_varyings.push(*id);
        }
    }
    let varyings = vertex.declared(storage::OUTPUT).map(|output| vertex.locations(output.kind));
    let varyings = varyings.fold(0, u32::saturating_add);
    ensure!(
        varyings <= MAX_VARYINGS,
        Limit,
        "{varyings} varyings are over the limit of {MAX_VARYINGS}"
    );
    interface.varyings = varyings;

    vertex.remove_from_interface(vertex_code, &unread_attributes);
    if !fragment_code.is_empty() {
        fragment.remove_from_interface(fragment_code, &unwritten_varyings);
    }
    Ok(interface)
}
