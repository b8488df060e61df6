//! Reads arrays of numbers out of the buffers.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{File, broken, item, json::Accessor};
use crate::{
    error::{Result, ensure},
    fallible::{try_with_capacity, zeroed},
};

/// The most numbers that all the accessors of one file may give together.
const MAX_NUMBERS: u64 = 1 << 28;

/// Elements of `width` numbers each.
pub struct Array {
    pub numbers: Vec<f32>,
    pub width: usize,
}

impl Array {
    pub fn len(&self) -> usize {
        self.numbers.len() / self.width
    }

    /// The numbers that an element lacks are 1, as alpha is.
    #[inline]
    pub fn get<const N: usize>(&self, index: u32) -> [f32; N] {
        let element = &self.numbers[index as usize * self.width..][..self.width];
        std::array::from_fn(|at| element.get(at).copied().unwrap_or(1.0))
    }
}

/// The size of a component, and the value that is 1 if it is normalised.
fn component(kind: u32) -> Result<(usize, f32)> {
    Ok(match kind {
        5120 => (1, 127.0),
        5121 => (1, 255.0),
        5122 => (2, 32767.0),
        5123 => (2, 65535.0),
        5125 => (4, u32::MAX as f32),
        FLOAT => (4, 1.0),
        _ => return Err(broken(format_args!("componentType is {kind}"))),
    })
}

const FLOAT: u32 = 5126;

#[inline]
fn integer(bytes: &[u8]) -> u32 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        _ => bytemuck::pod_read_unaligned(bytes),
    }
}

fn width_of(accessor: &Accessor) -> Result<usize> {
    Ok(match accessor.kind.as_str() {
        "SCALAR" => 1,
        "VEC2" => 2,
        "VEC3" => 3,
        "VEC4" => 4,
        "MAT4" => 16,
        other => return Err(broken(format_args!("type is {other:?}"))),
    })
}

/// Counts what it reads, since any number of accessors can share the same bytes.
pub struct Reader<'a> {
    pub file: &'a File<'a>,
    /// The most elements that an accessor with no bytes of its own can have a use for.
    pub most_elements: u64,
    numbers_read: u64,
    /// Primitives often share their vertices, and channels their times.
    known: FxHashMap<usize, Rc<Array>>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a File<'a>) -> Self {
        Self { file, most_elements: file.size, numbers_read: 0, known: FxHashMap::default() }
    }

    /// Counts numbers that the model gets from anywhere but [`Reader::floats`].
    pub fn count(&mut self, numbers: u64) -> Result<()> {
        self.numbers_read = self.numbers_read.saturating_add(numbers);
        ensure!(
            self.numbers_read <= MAX_NUMBERS,
            Limit,
            "the model has over {MAX_NUMBERS} numbers"
        );
        Ok(())
    }

    /// Each element has one of the `widths`.
    pub fn floats(&mut self, index: usize, widths: &[usize]) -> Result<Rc<Array>> {
        let accessor = item(&self.file.root.accessors, index, "accessors")?;
        let mut read = || {
            let width = width_of(accessor)?;
            if !widths.contains(&width) {
                return Err(broken(format_args!("it has {width} components, not {widths:?}")));
            }
            if let Some(known) = self.known.get(&index) {
                return Ok(known.clone());
            }
            let (_, most) = component(accessor.component_type)?;
            let scaled =
                |value: f32| if accessor.normalized { (value / most).max(-1.0) } else { value };
            let numbers = match accessor.component_type {
                FLOAT => self.read(accessor, width, f32::from_le_bytes),
                5120 => self.read(accessor, width, |bytes| scaled(i8::from_le_bytes(bytes).into())),
                5121 => self.read(accessor, width, |bytes| scaled(u8::from_le_bytes(bytes).into())),
                5122 => {
                    self.read(accessor, width, |bytes| scaled(i16::from_le_bytes(bytes).into()))
                }
                5123 => {
                    self.read(accessor, width, |bytes| scaled(u16::from_le_bytes(bytes).into()))
                }
                _ => self.read(accessor, width, |bytes| scaled(u32::from_le_bytes(bytes) as f32)),
            }?;
            Ok(self.known.entry(index).or_insert(Rc::new(Array { numbers, width })).clone())
        };
        read().map_err(|error| error.about(format_args!("accessors[{index}]")))
    }

    pub fn indices(&mut self, index: usize) -> Result<Vec<u32>> {
        let accessor = item(&self.file.root.accessors, index, "accessors")?;
        let read = match (accessor.kind.as_str(), accessor.component_type) {
            ("SCALAR", 5120 | 5121) => self.read(accessor, 1, |[byte]| byte.into()),
            ("SCALAR", 5122 | 5123) => {
                self.read(accessor, 1, |bytes| u16::from_le_bytes(bytes).into())
            }
            ("SCALAR", 5125) => self.read(accessor, 1, u32::from_le_bytes),
            _ => Err(broken("it does not have single integers")),
        };
        read.map_err(|error| error.about(format_args!("accessors[{index}]")))
    }

    /// `number` reads a component of `SIZE` bytes.
    fn read<T: Copy + Default, const SIZE: usize>(
        &mut self,
        accessor: &Accessor,
        width: usize,
        number: impl Fn([u8; SIZE]) -> T,
    ) -> Result<Vec<T>> {
        let Accessor { count, byte_offset, .. } = *accessor;
        let size = width * SIZE;
        let elements = accessor
            .buffer_view
            .map(|view| self.elements(view, byte_offset, count, size))
            .transpose()?;
        if count > self.most_elements {
            return Err(broken(format_args!("count is {count}, more than the file has bytes")));
        }
        self.count(count * width as u64)?;
        let mut all = match elements {
            Some(elements) => {
                let mut all = try_with_capacity(count as usize * width)?;
                elements.for_each(|element| {
                    all.extend(element.as_chunks().0.iter().copied().map(&number))
                });
                all
            }
            None => zeroed(count * width as u64)?,
        };
        let Some(sparse) = &accessor.sparse else { return Ok(all) };
        let changes = sparse.count;
        if changes > count {
            return Err(broken(format_args!("it changes {changes} of {count} elements")));
        }
        let (place_size, _) = component(sparse.indices.component_type)?;
        let places = self.elements(
            sparse.indices.buffer_view,
            sparse.indices.byte_offset,
            changes,
            place_size,
        )?;
        let values =
            self.elements(sparse.values.buffer_view, sparse.values.byte_offset, changes, size)?;
        for (at, value) in places.map(integer).zip(values) {
            if u64::from(at) >= count {
                return Err(broken(format_args!("it changes element {at} of {count}")));
            }
            for (to, from) in all[at as usize * width..].iter_mut().zip(value.as_chunks().0) {
                *to = number(*from);
            }
        }
        Ok(all)
    }

    /// The bytes of `count` elements of `size` bytes each.
    fn elements(
        &self,
        view: usize,
        offset: u64,
        count: u64,
        size: usize,
    ) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let (bytes, stride) = self.file.view(view)?;
        let stride = if stride == 0 { size } else { stride };
        let length = count
            .checked_sub(1)
            .map_or(0, |steps| steps.saturating_mul(stride as u64).saturating_add(size as u64));
        if stride < size || offset.saturating_add(length) > bytes.len() as u64 {
            return Err(broken(format_args!(
                "{count} elements of {size} bytes, {stride} apart from {offset}, do not fit in the {} \
                 bytes of bufferViews[{view}]",
                bytes.len()
            )));
        }
        let elements = bytes[offset as usize..][..length as usize].chunks(stride);
        Ok(elements.map(move |element| &element[..size]))
    }
}
