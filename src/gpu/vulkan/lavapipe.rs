//! Keeps lavapipe from compiling shaders for the values of their uniforms.
//!
//! In Mesa 22.3 it does that to a shader which branches on a uniform. It compiles again each time that uniforms are
//! bound, and never frees the result, so that a lit scene loses about a megabyte with each frame. It only looks at
//! uniform blocks whose descriptor it knows while compiling. So here the block becomes an array of one, with an index
//! that is always 0, but is worked out from the block's own first word.

use ash::vk;

const HEADER_WORDS: usize = 5;
/// Where the header has the first id that is not in use.
const ID_BOUND: usize = 3;

const TYPE_VOID: u32 = 19;
const TYPE_INT: u32 = 21;
const TYPE_ARRAY: u32 = 28;
const TYPE_STRUCT: u32 = 30;
const TYPE_POINTER: u32 = 32;
const CAPABILITY: u32 = 17;
const CONSTANT: u32 = 43;
const VARIABLE: u32 = 59;
const LOAD: u32 = 61;
const ACCESS_CHAIN: u32 = 65;
const DECORATE: u32 = 71;
const MEMBER_DECORATE: u32 = 72;
const MULTIPLY: u32 = 132;
const BITWISE_AND: u32 = 199;

const UNIFORM_CLASS: u32 = 2;
const BLOCK: u32 = 2;
const BINDING: u32 = 33;
const SET: u32 = 34;
const OFFSET: u32 = 35;
const UNIFORM_BUFFER_ARRAY_DYNAMIC_INDEXING: u32 = 28;

pub fn is_lavapipe(properties: &vk::PhysicalDeviceProperties) -> bool {
    properties.vendor_id == vk::VendorId::MESA.as_raw() as u32
        && properties.device_type == vk::PhysicalDeviceType::CPU
}

/// Each opcode with its operands.
fn instructions(code: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = code.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let whole = rest.split_off(..(*rest.first()? >> 16) as usize)?;
        let (first, operands) = whole.split_first()?;
        Some((first & 0xFFFF, operands))
    })
}

fn write(code: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    code.push((operands.len() as u32 + 1) << 16 | opcode);
    code.extend_from_slice(operands);
}

/// The variable of the stage's uniforms, which is alone in set 0, and its type.
fn uniform_block(code: &[u32]) -> Option<(u32, u32)> {
    let is_in_first_set =
        |id: u32| instructions(code).any(|each| each == (DECORATE, &[id, SET, 0][..]));
    let (variable, pointer) = instructions(code).find_map(|each| match each {
        (VARIABLE, &[pointer, id, UNIFORM_CLASS]) if is_in_first_set(id) => Some((id, pointer)),
        _ => None,
    })?;
    instructions(code).find_map(|each| match each {
        (TYPE_POINTER, &[id, _, block]) if id == pointer => Some((variable, block)),
        _ => None,
    })
}

/// `None` for a stage that reads no uniform. The device needs `shaderUniformBufferArrayDynamicIndexing`.
pub fn hide_uniforms(code: &[u32]) -> Option<Vec<u32>> {
    let (variable, block) = uniform_block(code)?;
    instructions(code)
        .find(|&each| matches!(each, (ACCESS_CHAIN, &[_, _, base, ..]) if base == variable))?;
    let mut bound = code[ID_BOUND];
    let mut new_id = || {
        bound += 1;
        bound - 1
    };
    // A type of numbers cannot be declared twice, so the module's own moves to the front.
    let own_uint = instructions(code).find_map(|each| match each {
        (TYPE_INT, &[id, 32, 0]) => Some(id),
        _ => None,
    });
    let uint = own_uint.unwrap_or_else(&mut new_id);
    let [zero, one, two, array, array_pointer] = std::array::from_fn(|_| new_id());
    // `alias` is a second view of the same descriptor, as a block of one word.
    let [word_block, block_pointer, word_pointer, alias] = std::array::from_fn(|_| new_id());

    let mut new = code[..HEADER_WORDS].to_vec();
    write(&mut new, CAPABILITY, &[UNIFORM_BUFFER_ARRAY_DYNAMIC_INDEXING]);
    let mut has_reached_types = false;
    for (opcode, operands) in instructions(code) {
        if !has_reached_types && (TYPE_VOID..=TYPE_POINTER).contains(&opcode) {
            has_reached_types = true;
            write(&mut new, DECORATE, &[word_block, BLOCK]);
            write(&mut new, MEMBER_DECORATE, &[word_block, 0, OFFSET, 0]);
            write(&mut new, DECORATE, &[alias, SET, 0]);
            write(&mut new, DECORATE, &[alias, BINDING, 0]);
            write(&mut new, TYPE_INT, &[uint, 32, 0]);
            for (value, id) in (0..).zip([zero, one, two]) {
                write(&mut new, CONSTANT, &[uint, id, value]);
            }
            write(&mut new, TYPE_STRUCT, &[word_block, uint]);
            write(&mut new, TYPE_POINTER, &[block_pointer, UNIFORM_CLASS, word_block]);
            write(&mut new, TYPE_POINTER, &[word_pointer, UNIFORM_CLASS, uint]);
            write(&mut new, VARIABLE, &[block_pointer, alias, UNIFORM_CLASS]);
        }
        match (opcode, operands) {
            (TYPE_INT, &[id, ..]) if id == uint => {}
            (VARIABLE, &[_, id, ..]) if id == variable => {
                write(&mut new, TYPE_ARRAY, &[array, block, one]);
                write(&mut new, TYPE_POINTER, &[array_pointer, UNIFORM_CLASS, array]);
                write(&mut new, VARIABLE, &[array_pointer, variable, UNIFORM_CLASS]);
            }
            (ACCESS_CHAIN, &[kind, id, base, ref path @ ..]) if base == variable => {
                // No square has its second bit set.
                let [place, word, square, index] = std::array::from_fn(|_| new_id());
                write(&mut new, ACCESS_CHAIN, &[word_pointer, place, alias, zero]);
                write(&mut new, LOAD, &[uint, word, place]);
                write(&mut new, MULTIPLY, &[uint, square, word, word]);
                write(&mut new, BITWISE_AND, &[uint, index, square, two]);
                write(&mut new, ACCESS_CHAIN, &[&[kind, id, base, index], path].concat());
            }
            _ => write(&mut new, opcode, operands),
        }
    }
    new[ID_BOUND] = bound;
    Some(new)
}
