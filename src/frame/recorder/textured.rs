//! Jobs that each bring their own texture.
//!
//! Such a job does not change the current state. It goes into a state that is *derived* from that one, and has
//! the texture. With a shader of kakan's, several textures share one derived state, each in a *slot*, and the
//! job carries the slot's number. So jobs of different textures merge in any order.

use glam::{Mat4, Vec4};
use rustc_hash::FxHashMap;

use super::{Job, Recorder};
use crate::{
    error::Result,
    frame::{Options, Order, Run, State, TextureUse, Value, Vec4Bits, bindings::short_bits},
    handle::Handle,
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
    pub transform: Mat4,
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
    /// The key that has the state with one slot, while that is the only one.
    only: Option<Key>,
}

#[derive(Default)]
pub(super) struct DerivedStates {
    last: Option<(Key, Place)>,
    places: FxHashMap<Key, Place>,
    latest: FxHashMap<Base, Latest>,
    /// The settings and the row of the open run, if that has a derived state.
    open: (u32, u32),
}

impl DerivedStates {
    pub fn clear(&mut self) {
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
        Value::Texture(TextureUse { texture: self.texture, sampling, previous_frame: false })
    }
}

impl Recorder {
    #[inline(always)]
    fn key_of(&self, job: &TexturedJob) -> Result<Key> {
        let base = (self.current_target()? as u32, self.state.settings, self.state.row);
        Ok(Key {
            base,
            texture: job.texture,
            is_nearest: job.filter == Filter::Nearest,
            is_marked: job.is_marked,
        })
    }

    /// Unless the state has a shader of the host's, a blend that is off counts as [`Blend::Alpha`]. No face is
    /// culled. `extra` is as in [`Job`].
    #[inline(always)]
    pub fn add_textured(
        &mut self,
        shaders: &TexturedShaders,
        job: TexturedJob,
        extra: u32,
    ) -> Result<()> {
        let key = self.key_of(&job)?;
        let place = match self.derived.last {
            Some((known, place)) if known == key => place,
            _ => self.find_place(shaders, key)?,
        };
        let TexturedJob { mesh: visual, transform, values: [first, second], key, .. } = job;
        let second: Vec4Bits = bytemuck::cast(second);
        let plain =
            Job { visual, transform, value: Some(first), more_values: &[second], key, extra };
        // The call is inlined twice, so that each copy knows the job's size.
        match place.slot {
            None => self.add_job_at(place, plain),
            Some(slot) => {
                let mark = if job.is_marked { 1.0_f32.to_bits() } else { 0 };
                self.add_job_at(place, Job { more_values: &[second, [slot, mark, 0, 0]], ..plain })
            }
        }
    }

    #[inline(always)]
    fn add_job_at(&mut self, Place { settings, row, .. }: Place, job: Job<'_>) -> Result<()> {
        self.reserve_instances(job.size())?;
        let run = self.run_of(job);
        let form = run.form() | DERIVED_FORM;
        if (self.open_visual, self.open_form, self.derived.open)
            != (job.visual, form, (settings, row))
        {
            self.close_run();
            let state = State { settings, row, ..self.state };
            self.add_run(self.current_target()?, Run { state, ..run })?;
            self.instances_counted += run.size;
            self.open_visual = job.visual;
            self.open_form = form;
            self.derived.open = (settings, row);
        }
        job.write(&mut self.recording.instances[self.instances_used as usize..][..job.size()]);
        self.instances_used += run.size;
        Ok(())
    }

    #[inline(never)]
    fn find_place(&mut self, shaders: &TexturedShaders, mut key: Key) -> Result<Place> {
        // Only a frozen state can be told by its indices.
        self.commit_draft();
        key.base = (key.base.0, self.state.settings, self.state.row);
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
