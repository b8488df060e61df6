//! Jobs that each bring their own texture.
//!
//! Such a job does not change the current state. It goes into a state that is *derived* from that one, and has
//! the texture. With a shader of kakan's, several textures share one derived state, each in a *slot*, and the
//! job carries the slot's number. So jobs of different textures merge in any order.

use glam::Vec4;
use rustc_hash::FxHashMap;

use super::{Recorder, rectangles::Unplaced};
use crate::{
    error::Result,
    frame::{
        NO_RUN, Options, Order, Run, State, TextureUse, Value, Vec4Bits, bindings::short_bits,
    },
    handle::Handle,
    os::prefetch::prefetch_ahead,
    resources::{Blend, Cull, Filter, MipFilter, Names, Sampling},
};

/// Set in the form of an open run that has a derived state. No job is so large as to need the bit.
const DERIVED_FORM: u64 = 1 << 5;

/// What draws the jobs, unless the state has a shader of the host's.
pub struct TexturedShaders {
    /// It samples only `u_texture`.
    pub one_slot: Handle,
    /// It takes the slot's number from the X of the job's third value.
    pub many_slots: Handle,
}

#[derive(Clone, Copy)]
pub struct TexturedJob {
    pub mesh: Handle,
    pub texture: Handle,
    pub filter: Filter,
    /// As an instance starts with it: four columns of three floats.
    pub transform: [Vec4; 3],
    pub values: [Vec4; 2],
    /// The Y of the third value is 1 if this is set. Only the shader of many slots reads that.
    pub is_marked: bool,
    pub key: u32,
}

/// A target's index, and the settings and the row of the state that others are derived from.
type Base = (u32, u32, u32);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Key {
    base: Base,
    texture: Handle,
    is_nearest: bool,
    is_marked: bool,
}

/// A derived state, and where it has the texture.
#[derive(Clone, Copy, Default)]
struct Place {
    settings: u32,
    row: u32,
    /// The bits of the slot's number as a float, or `None` in a state with one slot.
    slot: Option<u32>,
}

/// The last state that was derived from a base.
#[derive(Clone, Copy)]
struct Latest {
    place: Place,
    textures: [Handle; Names::TEXTURE_SLOTS],
    count: usize,
    /// The key of the base's one-slot state, until a second state is derived from that base.
    only: Option<Key>,
}

#[derive(Default)]
pub(super) struct DerivedStates {
    last: Option<(Key, Place)>,
    places: FxHashMap<Key, Place>,
    latest: FxHashMap<Base, Latest>,
    /// The settings and the row of the open run, if that has a derived state.
    open: (u32, u32),
    pub unplaced: Unplaced,
}

impl DerivedStates {
    pub fn clear(&mut self) {
        self.unplaced.count = 0;
        self.last = None;
        self.places.clear();
        self.latest.clear();
    }

    pub fn shrink(&mut self) {
        self.places.shrink_to_fit();
        self.latest.shrink_to_fit();
    }
}

impl Key {
    fn value(self) -> Value<&'static [u8]> {
        let sampling = match self.is_nearest {
            true => Sampling::plain(Filter::Nearest),
            false => Sampling { mip_filter: MipFilter::Linear, ..Sampling::plain(Filter::Linear) },
        };
        Value::Texture(TextureUse::sampled(self.texture, sampling))
    }
}

impl Recorder {
    #[inline(always)]
    fn base(&self) -> Result<Base> {
        Ok((self.current_target()? as u32, self.state.settings, self.state.row))
    }

    /// Unless the state has a shader of the host's, a blend that is off counts as [`Blend::Alpha`]. No face is
    /// culled. `extra` is as in [`super::Job`].
    #[inline(always)]
    pub fn add_textured(
        &mut self,
        shaders: &TexturedShaders,
        job: TexturedJob,
        extra: u32,
    ) -> Result<()> {
        let is_nearest = job.filter == Filter::Nearest;
        let key =
            Key { base: self.base()?, texture: job.texture, is_nearest, is_marked: job.is_marked };
        let place = match self.derived.last {
            Some((known, place)) if known == key => place,
            _ => self.find_place(shaders, job.texture, is_nearest, job.is_marked)?,
        };
        let Place { settings, row, slot } = place;
        let size = if slot.is_some() { 6 } else { 5 };
        self.reserve_instances(size)?;
        let first = self.instances_used;
        let state = State { settings, row, ..self.state };
        let run = Run {
            visual: job.mesh,
            state,
            first,
            count: 1,
            size: size as u32,
            key: job.key,
            extra,
            matrix_step: 0,
            next: NO_RUN,
        };
        let form = run.form() | DERIVED_FORM;
        if (self.open_visual, self.open_form, self.derived.open)
            != (job.mesh, form, (settings, row))
        {
            self.close_run();
            self.add_run(key.base.0 as usize, run)?;
            self.instances_counted += run.size;
            self.open_visual = job.mesh;
            self.open_form = form;
            self.derived.open = (settings, row);
        }
        let instance: &mut [Vec4Bits] = &mut self.recording.instances[first as usize..];
        instance[..3].copy_from_slice(bytemuck::cast_slice(&job.transform));
        instance[3..5].copy_from_slice(bytemuck::cast_slice(&job.values));
        if let Some(slot) = slot {
            instance[5] = [slot, if job.is_marked { 1.0_f32.to_bits() } else { 0 }, 0, 0];
        }
        prefetch_ahead(instance.as_ptr());
        self.instances_used += run.size;
        Ok(())
    }

    #[inline(never)]
    fn find_place(
        &mut self,
        shaders: &TexturedShaders,
        texture: Handle,
        is_nearest: bool,
        is_marked: bool,
    ) -> Result<Place> {
        // Only a frozen state can be told by its indices.
        self.commit_draft();
        let key = Key { base: self.base()?, texture, is_nearest, is_marked };
        let place = match self.derived.places.get(&key) {
            Some(&place) => place,
            None => self.add_place(shaders, key)?,
        };
        self.derived.last = Some((key, place));
        Ok(place)
    }

    #[cold]
    fn add_place(&mut self, shaders: &TexturedShaders, key: Key) -> Result<Place> {
        self.derived.places.try_reserve(1)?;
        self.derived.latest.try_reserve(1)?;
        let Options { shader, order, .. } = self.options()?;
        let latest = self.derived.latest.get(&key.base).copied();
        let place = if !shader.is_null() && !shader.is_built_in() {
            self.derive(shader, key, 1)?
        } else if latest.is_none() && order == Order::Recorded && !key.is_marked {
            // One slot is cheaper to draw. Sorted jobs start with many, or the first would merge with no others.
            let place = self.derive(shaders.one_slot, key, 1)?;
            self.derived
                .latest
                .insert(key.base, Latest { only: Some(key), ..Latest::starting(place, key) });
            place
        } else {
            if let Some(only) = latest.and_then(|latest| latest.only) {
                self.derived.places.remove(&only);
            }
            self.add_slot(shaders.many_slots, key, latest)?
        };
        self.derived.places.insert(key, place);
        Ok(place)
    }

    /// Old devices cannot sample one texture in two ways in one draw, so a state has each texture once.
    fn add_slot(&mut self, shader: Handle, key: Key, latest: Option<Latest>) -> Result<Place> {
        if let Some(&twin) = self.derived.places.get(&Key { is_marked: !key.is_marked, ..key })
            && twin.slot.is_some()
        {
            return Ok(twin);
        }
        let has_room = |latest: &Latest| {
            latest.only.is_none()
                && latest.count < Names::TEXTURE_SLOTS
                && !latest.textures.contains(&key.texture)
        };
        let Some(mut latest) = latest.filter(has_room) else {
            let place = Place { slot: Some(0), ..self.derive(shader, key, Names::TEXTURE_SLOTS)? };
            self.derived.latest.insert(key.base, Latest::starting(place, key));
            return Ok(place);
        };
        // The row is frozen, but no job that has it so far looks at this slot.
        let Place { settings, row, .. } = latest.place;
        let name = Names::texture_slot(self.recording.recorder.tag(), latest.count);
        let at = self.recording.place_of(&self.recording.settings[settings as usize], name);
        let Some((at, bits)) = at.zip(short_bits(key.value())) else {
            // The state has so many names that this one has no place in its row.
            return self.add_slot(shader, key, None);
        };
        self.recording.rows[row as usize + at] = bits;
        let slot = Some((latest.count as f32).to_bits());
        latest.textures[latest.count] = key.texture;
        latest.count += 1;
        self.derived.latest.insert(key.base, latest);
        Ok(Place { settings, row, slot })
    }

    /// A copy of the current state, which is frozen, with the texture in so many slots.
    fn derive(&mut self, shader: Handle, key: Key, slots: usize) -> Result<Place> {
        let base = self.state;
        let tag = self.recording.recorder.tag();
        let changed = self.change(|options| {
            options.shader = shader;
            options.raster.cull = Cull::Off;
            if shader.is_built_in() && options.raster.blend == Blend::Off {
                options.raster.blend = Blend::Alpha;
            }
        });
        let bound = changed.and_then(|()| {
            (0..slots)
                .try_for_each(|slot| self.bind(Names::texture_slot(tag, slot), Some(key.value())))
        });
        self.commit_draft();
        let State { settings, row, .. } = std::mem::replace(&mut self.state, base);
        self.close_run();
        bound.map(|()| Place { settings, row, slot: None })
    }
}

impl Latest {
    fn starting(place: Place, key: Key) -> Self {
        Self { place, textures: [key.texture; Names::TEXTURE_SLOTS], count: 1, only: None }
    }
}
