//! Reads arrays of numbers out of the buffers.

use gltf::json::{Accessor, Index, accessor::ComponentType, buffer::View, validation::USize64};

use super::{File, broken, item, known_value};
use crate::error::{Result, ensure};

/// The most numbers that all the accessors of one file may give together.
const MAX_NUMBERS: u64 = 1 << 27;

fn integer(kind: ComponentType, bytes: &[u8]) -> u32 {
    bytes[..kind.size()].iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))
}

fn float(kind: ComponentType, is_normalized: bool, bytes: &[u8]) -> f32 {
    let bits = integer(kind, bytes);
    let (value, most) = match kind {
        ComponentType::F32 => return f32::from_bits(bits),
        ComponentType::I8 => (f32::from(bits as i8), 127.0),
        ComponentType::U8 => (bits as f32, 255.0),
        ComponentType::I16 => (f32::from(bits as i16), 32767.0),
        ComponentType::U16 => (bits as f32, 65535.0),
        ComponentType::U32 => (bits as f32, u32::MAX as f32),
    };
    if is_normalized { (value / most).max(-1.0) } else { value }
}

impl File<'_> {
    /// Each element has one of the `widths`. The components that it lacks are 1, as alpha is.
    pub fn floats<const N: usize>(
        &self,
        index: Index<Accessor>,
        widths: &[usize],
    ) -> Result<Vec<[f32; N]>> {
        let is_normalized = item(&self.root.accessors, index, "accessors")?.normalized;
        self.read(index, widths, 1.0, |kind, bytes| Ok(float(kind, is_normalized, bytes)))
    }

    pub fn integers<const N: usize>(&self, index: Index<Accessor>) -> Result<Vec<[u32; N]>> {
        self.read(index, &[N], 0, |kind, bytes| match kind {
            ComponentType::F32 => Err(broken("it has floats where integers are needed")),
            _ => Ok(integer(kind, bytes)),
        })
    }

    fn read<T: Copy + Default, const N: usize>(
        &self,
        index: Index<Accessor>,
        widths: &[usize],
        filler: T,
        number: impl Fn(ComponentType, &[u8]) -> Result<T>,
    ) -> Result<Vec<[T; N]>> {
        let accessor = item(&self.root.accessors, index, "accessors")?;
        let read = || {
            let kind = known_value(accessor.component_type, "componentType")?.0;
            let width = known_value(accessor.type_, "type")?.multiplicity();
            let count = accessor.count.0;
            if !widths.contains(&width) {
                return Err(broken(format_args!("it has {width} components, not {widths:?}")));
            }
            // This also bounds an accessor that has no view, and so no bytes to check its count against.
            if count > self.size {
                return Err(broken(format_args!("count is {count}, more than the file has bytes")));
            }
            let total = self.numbers_read.get() + count * N as u64;
            ensure!(total <= MAX_NUMBERS, Limit, "the model has over {MAX_NUMBERS} numbers");
            self.numbers_read.set(total);

            let size = width * kind.size();
            let element = |bytes: &[u8]| {
                let mut element = [filler; N];
                for (to, from) in element.iter_mut().zip(bytes.chunks_exact(kind.size())) {
                    *to = number(kind, from)?;
                }
                Ok(element)
            };
            let offset = accessor.byte_offset.unwrap_or_default();
            let mut all = match accessor.buffer_view {
                Some(view) => {
                    self.elements(view, offset, count, size)?.map(element).collect::<Result<_>>()?
                }
                None => vec![[T::default(); N]; count as usize],
            };
            if let Some(sparse) = &accessor.sparse {
                let indices = &sparse.indices;
                let values = &sparse.values;
                let changes = sparse.count.0;
                if changes > count {
                    return Err(broken(format_args!("it changes {changes} of {count} elements")));
                }
                let kind = known_value(indices.component_type, "sparse.indices.componentType")?.0;
                let places =
                    self.elements(indices.buffer_view, indices.byte_offset, changes, kind.size())?;
                let values =
                    self.elements(values.buffer_view, values.byte_offset, changes, size)?;
                for (at, value) in places.map(|bytes| integer(kind, bytes)).zip(values) {
                    let outside = || broken(format_args!("it changes element {at} of {count}"));
                    *all.get_mut(at as usize).ok_or_else(outside)? = element(value)?;
                }
            }
            Ok(all)
        };
        read().map_err(|error| error.about(format_args!("accessors[{index}]")))
    }

    /// The bytes of `count` elements of `size` bytes each.
    fn elements(
        &self,
        view: Index<View>,
        USize64(offset): USize64,
        count: u64,
        size: usize,
    ) -> Result<impl Iterator<Item = &[u8]>> {
        let (bytes, stride) = self.view(view)?;
        let stride = stride.filter(|&stride| stride > 0).unwrap_or(size);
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
