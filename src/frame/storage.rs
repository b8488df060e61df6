//! Finds the buffers and the images that a program declares.

use std::ops::Range;

use super::{Plan, Storage, TextureUse, Value, bind::Request};
use crate::{
    error::{Result, ensure, error},
    fallible::try_push,
    handle::Kind,
    resources::{Buffer, Entries, Inputs, Texture, TextureKind},
    shader::{StorageKind, StorageSlot},
};

impl Request<'_> {
    /// Gives the range of the plan's `storage` that it has added.
    pub fn add_storage(
        &self,
        program: &Inputs,
        buffers: &Entries<Buffer>,
        textures: &Entries<Texture>,
        plan: &mut Plan,
    ) -> Result<Range<usize>> {
        if program.storage.is_empty() {
            return Ok(0..0);
        }
        let first = plan.storage.len();
        for (slot, id) in &program.storage {
            let used = match self.recording.binding(self.state, *id) {
                Some(Value::Texture(used)) if used.storage.is_some() => Some(used),
                _ => None,
            };
            try_push(&mut plan.storage, resolve(slot, used, buffers, textures)?)?;
        }
        Ok(first..plan.storage.len())
    }
}

fn resolve(
    &StorageSlot { ref name, binding, ref kind }: &StorageSlot,
    used: Option<TextureUse>,
    buffers: &Entries<Buffer>,
    textures: &Entries<Texture>,
) -> Result<Storage> {
    let given = |kind: Kind, call: &str| {
        used.filter(|used| used.texture.kind() == Some(kind)).ok_or_else(|| {
            error!(
                MissingTexture,
                "it uses `{name}`, but kakan_state_set_{call} has given that no {kind}"
            )
        })
    };
    match *kind {
        StorageKind::Buffer { least_size } => {
            let handle = given(Kind::Buffer, "buffer")?.texture;
            let &Buffer { id, size } = buffers.get(handle)?;
            ensure!(
                u64::from(size) >= least_size,
                OutOfRange,
                "`{name}` takes at least {least_size} bytes, but {} has {size}",
                buffers.labelled(handle)
            );
            Ok(Storage::Buffer { binding, buffer: id })
        }
        StorageKind::Image { shape, format } => {
            let used = given(Kind::Texture, "image")?;
            let Texture { id, stored, .. } = textures.get(used.texture)?;
            let mip = used.storage.unwrap_or(0).into();
            let kind = TextureKind::of(shape);
            ensure!(
                stored.is_storage
                    && mip < stored.mips
                    && (stored.kind, stored.format) == (kind, format),
                UniformType,
                "`{name}` is {kind} of {format}, but {} is {} of {}",
                textures.labelled(used.texture),
                stored.kind,
                stored.format
            );
            Ok(Storage::Image { binding, texture: *id, mip })
        }
    }
}
