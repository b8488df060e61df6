//! Loads a model and its textures: at once, or on a thread that lives while there is work.

use std::{collections::VecDeque, path::PathBuf, sync::Arc, thread::JoinHandle};

use rustc_hash::FxHashMap;

use super::{
    Model, Models,
    animation::{Channel, Clip, Collider, MorphChannel, RagBone, Rig, RigDesc},
    asset::{Asset, ItemKind, Text},
    detail::{DetailOrder, add_detail},
    model::Progress,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Error, Result, catch_decoder_panic, error},
    event::Event,
    features::{Access, Feature, Queued, Scope},
    handle::{Handle, Kind},
    os::file::{self, MAX_BYTES},
    resources::{Capabilities, Format, TextureShape, Wrap, files::Pictures},
    shading::pbr::{BASE_MAP, EMISSIVE_MAP},
};

pub enum ModelSource {
    Arrays(RigDesc),
    Path(PathBuf),
    Data(Bytes),
}

/// All that the host gave for a model.
pub struct ModelOrder {
    pub source: ModelSource,
    /// `None` is the file's default scene.
    pub scene: Option<usize>,
    pub rag_bones: Vec<RagBone>,
    pub colliders: Vec<Collider>,
    pub gravity: [f32; 3],
    pub cpu_skinning: bool,
    pub detail: Option<DetailOrder>,
    /// Other models whose clips are appended to this one's.
    pub clip_models: Vec<Arc<Model>>,
    pub device: Arc<Capabilities>,
}

/// What an importer gives. In place of a texture, a material has a handle whose index is one of `pictures`.
#[derive(Default)]
pub struct Imported {
    pub rig: RigDesc,
    pub asset: Asset,
    pub pictures: Vec<Pictures>,
    pub warnings: Vec<Error>,
}

#[cfg(feature = "gltf")]
use super::gltf::import;

#[cfg(not(feature = "gltf"))]
fn import(
    _: &[u8],
    _: Option<&std::path::Path>,
    _: Option<usize>,
    _: crate::resources::FormatSet,
) -> Result<Imported> {
    Err(error!(Unsupported, "the import of glTF is not built in"))
}

/// A model that lacks only its textures.
struct Loaded {
    model: Model,
    pictures: Vec<Pictures>,
    warnings: Vec<Error>,
}

impl ModelOrder {
    fn load(self) -> Result<Loaded> {
        let native = self.device.formats.sampled;
        let Imported { mut rig, mut asset, mut pictures, mut warnings } = match self.source {
            ModelSource::Arrays(rig) => Imported { rig, ..Imported::default() },
            ModelSource::Path(path) => {
                import(&file::read(&path, MAX_BYTES)?, path.parent(), self.scene, native)?
            }
            ModelSource::Data(bytes) => import(&bytes, None, self.scene, native)?,
        };
        for other in &self.clip_models {
            borrow_clips(&mut rig, &mut asset, other, &mut warnings);
        }
        let colors = asset
            .materials
            .iter()
            .flat_map(|material| [BASE_MAP, EMISSIVE_MAP].map(|at| material.maps[at]));
        colors.flatten().for_each(|map| pictures[map.texture.index()].shape.has_srgb_view = true);
        let mut wraps = vec![false; pictures.len()];
        for map in asset.materials.iter().flat_map(|material| material.maps.iter().flatten()) {
            wraps[map.texture.index()] |= map.sampling.wrap != [Wrap::Clamp; 2];
        }
        let pictures = pictures
            .into_iter()
            .zip(wraps)
            .map(|(picture, wraps)| picture.fitted(&self.device, wraps));
        let Self { rag_bones, colliders, gravity, .. } = self;
        let rig = Rig::new(RigDesc { rag_bones, colliders, gravity, ..rig })?;
        add_detail(&rig, &mut asset, self.detail.as_ref())?;
        Ok(Loaded {
            model: Model::new(rig, asset, self.cpu_skinning),
            pictures: pictures.collect::<Result<_>>()?,
            warnings,
        })
    }
}

/// Each morph target's key and index. The key is its node's name, with `Ok` of its own name or, if it has none,
/// `Err` of its index within the node.
fn morph_names<'a>(
    rig: &'a RigDesc,
    asset: &'a Asset,
) -> impl Iterator<Item = ((&'a str, Result<&'a str, u32>), u32)> {
    asset.nodes.iter().zip(&rig.bones).flat_map(move |(node, bone)| {
        node.morphs.clone().map(move |morph| {
            let name =
                asset.texts_of(ItemKind::Morph).get(morph as usize).map_or("", |text| &text.name);
            (
                (
                    &bone.name[..],
                    if name.is_empty() { Err(morph - node.morphs.start) } else { Ok(name) },
                ),
                morph,
            )
        })
    })
}

/// Appends the other model's clips, on the bones and morph targets of the same names.
fn borrow_clips(rig: &mut RigDesc, asset: &mut Asset, other: &Model, warnings: &mut Vec<Error>) {
    let theirs = other.rig.desc();
    let named = rig.bones.iter().enumerate().rev().filter(|(_, bone)| !bone.name.is_empty());
    let bones: FxHashMap<&str, u32> =
        named.map(|(index, bone)| (&bone.name[..], index as u32)).collect();
    let by_name: FxHashMap<_, u32> = morph_names(rig, asset).collect();
    let morphs: FxHashMap<u32, u32> = morph_names(theirs, &other.asset)
        .filter_map(|(name, morph)| Some((morph, *by_name.get(&name)?)))
        .collect();
    let mut lacking_bone = None;
    let mut lacking_morph = None;
    let mut clips = Vec::new();
    for Clip { name, channels, morph_channels } in &theirs.clips {
        let channels = channels.iter().filter_map(|channel| {
            let name = &theirs.bones[channel.bone as usize].name;
            let bone = bones.get(&name[..]);
            if bone.is_none() {
                lacking_bone.get_or_insert(name);
            }
            Some(Channel { bone: *bone?, ..channel.clone() })
        });
        let morph_channels = morph_channels.iter().filter_map(|channel| {
            let morph = morphs.get(&channel.morph);
            if morph.is_none() {
                lacking_morph.get_or_insert(channel.morph);
            }
            Some(MorphChannel { morph: *morph?, ..channel.clone() })
        });
        clips.push(Clip {
            name: name.clone(),
            channels: channels.collect(),
            morph_channels: morph_channels.collect(),
        });
    }
    if let Some(name) = lacking_bone {
        warnings.push(error!(
            InvalidValue,
            "clips of another model move bones that this one lacks, such as {name:?}"
        ));
    }
    if let Some(((node, _), _)) =
        morph_names(theirs, &other.asset).find(|(_, morph)| Some(*morph) == lacking_morph)
    {
        warnings.push(error!(
            InvalidValue,
            "clips of another model move morph targets that this one lacks, such as one of {node:?}"
        ));
    }
    if let Some(texts) = asset.texts.get_mut(ItemKind::Clip as usize) {
        texts.resize(rig.clips.len(), Text::default());
        texts.extend_from_slice(other.asset.texts_of(ItemKind::Clip));
    }
    rig.clips.append(&mut clips);
}

impl Loaded {
    fn bytes(&self) -> usize {
        self.model.bytes() + self.pictures.iter().map(|picture| picture.pixels.len()).sum::<usize>()
    }

    /// Creates the textures, and then calls `queue`, which queues the model and returns its handle.
    fn queue(
        self,
        scope: &mut Scope<'_, Models>,
        label: &str,
        queue: impl FnOnce(&mut Scope<'_, Models>, Arc<Model>) -> Result<Handle>,
    ) -> Result<Handle> {
        let Self { mut model, mut pictures, warnings } = self;
        let is_textured =
            model.asset.materials.iter().any(|material| material.maps[BASE_MAP].is_some());
        if is_textured {
            pictures.push(Pictures {
                shape: TextureShape::flat((1, 1), Format::Rgba8),
                pixels: vec![255; 4].into(),
            });
        }
        let mut textures = Vec::with_capacity(pictures.len());
        let mut create_all = || {
            for picture in pictures.drain(..) {
                // A texture gets a placeholder owner, or the host would be told that it is ready.
                textures.push(scope.services.create_plain(
                    Handle::built_in(Kind::Model, 0),
                    label,
                    picture.into(),
                )?);
            }
            Ok(())
        };
        let created = create_all().and_then(|()| {
            model.take_textures(&textures, is_textured);
            queue(scope, Arc::new(model))
        });
        for &texture in &textures {
            match created {
                Ok(handle) => scope.services.set_owner(texture, handle),
                Err(_) => scope.services.destroy(texture),
            }
        }
        let handle = created?;
        for warning in warnings {
            scope.services.raise(Event::failure(
                abi::EVENT_WARNING,
                handle,
                &scope.services.about(handle, warning),
            ));
        }
        Ok(handle)
    }
}

impl Model {
    /// There is a texture for each of the importer's pictures, and then a white one if the model `is_textured`.
    fn take_textures(&mut self, textures: &[Handle], is_textured: bool) {
        let asset = &mut self.asset;
        for map in
            asset.materials.iter_mut().flat_map(|material| material.maps.iter_mut().flatten())
        {
            map.texture = textures[map.texture.index()];
        }
        asset.textures = textures.to_vec();
        asset.white = textures.last().copied().filter(|_| is_textured).unwrap_or_default();
        // `kakan_model_info` tells of the first of the file's materials that has a texture, or else of the first.
        let listed = asset.texts_of(ItemKind::Material).len() as u32;
        let in_use = asset.primitives.iter().filter(|each| each.material < listed);
        let mut in_use = in_use.map(|each| &asset.materials[each.material as usize]);
        if let Some(first) =
            in_use.clone().find(|material| material.maps[BASE_MAP].is_some()).or(in_use.next())
        {
            self.texture = first.maps[BASE_MAP].map_or(Handle::NULL, |map| map.texture);
            self.metalness = first.metalness.clamp(0.0, 1.0);
            self.roughness = first.roughness.clamp(0.0, 1.0);
        }
    }
}

#[derive(Default)]
pub struct Loads {
    /// The models that are yet to be loaded, each with its label.
    waiting: VecDeque<(Handle, String, ModelOrder)>,
    is_running: bool,
    thread: Option<JoinHandle<()>>,
}

impl Loads {
    pub fn cancel(&mut self, model: Handle) {
        self.waiting.retain(|each| each.0 != model);
    }
}

impl dyn Access<Models> + '_ {
    /// `about` names the model in an error of its own.
    pub fn load(
        &self,
        label: &str,
        order: ModelOrder,
        about: impl FnOnce(Error) -> Error,
    ) -> Result<Handle> {
        let loaded = order.load().map_err(about)?;
        self.wait_for_room(loaded.bytes())?;
        self.with(|scope| {
            loaded.queue(scope, label, |scope, model| scope.create(Handle::NULL, label, model))
        })
    }

    pub fn load_in_background(&self, label: &str, order: ModelOrder) -> Result<Handle> {
        let empty = Arc::new(Model::unloaded(Progress::Loading)?);
        self.wait_for_room(0)?;
        self.with(|scope| {
            let loads = &mut scope.host.loads;
            loads.waiting.try_reserve(1)?;
            if !loads.is_running {
                // The previous thread will not take the lock again, so joining it under the lock is safe.
                _ = loads.thread.take().map(JoinHandle::join);
                loads.thread =
                    Some(self.spawn("kakan models", Box::new(|access| access.load_waiting()))?);
                loads.is_running = true;
            }
            let handle = scope.create(Handle::NULL, label, empty)?;
            scope.host.loads.waiting.push_back((handle, label.into(), order));
            Ok(handle)
        })
    }

    /// Returns once no model waits, or the context is closing.
    fn load_waiting(&self) {
        let next = |scope: &mut Scope<'_, Models>| {
            let next = scope.host.loads.waiting.pop_front();
            scope.host.loads.is_running = next.is_some();
            Ok(next)
        };
        while let Ok(Some((handle, label, order))) = self.with(next) {
            let loaded = catch_decoder_panic(|| order.load());
            let replace = |scope: &mut Scope<'_, Models>, model: Arc<Model>| {
                scope.services.reserve_edits(1)?;
                Models::admit(scope, handle, &model)?;
                scope.services.edit::<Models>(handle, model, Queued::Last).map(|()| handle)
            };
            // This fails if the host has destroyed the model meanwhile.
            _ = self.with(|scope| {
                scope.host.all.get(handle)?;
                let queued = loaded.and_then(|loaded| loaded.queue(scope, &label, replace));
                queued.or_else(|cause| {
                    replace(scope, Arc::new(Model::unloaded(Progress::Failed(cause))?))
                })
            });
        }
    }

    pub(super) fn wait_for_loads(&self) {
        let mut thread = None;
        self.run_even_if_closed(&mut |scope| thread = scope.host.loads.thread.take());
        _ = thread.map(JoinHandle::join);
    }
}
