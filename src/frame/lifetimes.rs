//! Finds the attachments that a pass need not load or store.
//!
//! A GPU that renders on its chip, as a phone's does, reads each attachment from memory before a pass unless that clears it, and writes each back
//! unless it is discarded. That traffic often decides its frame rate.
//!
//! What a host has drawn lasts, since a later frame or a snapshot may read it. So a plane is discarded only if
//! the same plan overwrites it before anything reads it, or if it is *transient*: of no use beyond its plan.

use super::{Attachment, Destination, Fetched, Pass, Plan, Step, Storage};
use crate::{
    error::Result,
    resources::{Format, Level, SurfaceId, TextureId},
};

/// A set of the planes of one picture of a texture.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Planes(u8);

impl Planes {
    const NONE: Self = Self(0);
    /// The colour that shaders sample. With several samples it is their average.
    const PICTURE: Self = Self(1);
    const SAMPLES: Self = Self(2);
    const DEPTH: Self = Self(4);
    const STENCIL: Self = Self(8);
    pub const ALL: Self = Self(15);
    pub const ALL_BUT_PICTURE: Self = Self(Self::ALL.0 - Self::PICTURE.0);

    /// The plane of a colour that a pass draws into.
    fn drawn_by(pass: &Pass) -> Self {
        if pass.attachments.samples > 1 { Self::SAMPLES } else { Self::PICTURE }
    }

    fn has(self, plane: Self) -> bool {
        self.0 & plane.0 != 0
    }

    fn set(&mut self, planes: Self, is_in: bool) {
        self.0 = if is_in { self.0 | planes.0 } else { self.0 & !planes.0 };
    }
}

/// What is known of one picture of a texture. Of its other pictures nothing is, so they are loaded and stored.
#[derive(Clone, Copy, Default)]
struct State {
    level: Level,
    /// Going forwards: the planes that hold nothing yet.
    blank: Planes,
    /// Going backwards: the planes that nothing reads from here on.
    unread: Planes,
    /// Whether any pass has its far plane at 0. A backdrop before that pass may not have said so.
    is_reversed: bool,
    is_listed: bool,
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Lifetimes {
    /// By the number of a texture.
    states: Vec<State>,
    listed: Vec<TextureId>,
}

/// A pass's colours and its depth. `buffers_of` gives those of a surface, unless they are the host's.
fn attachments_of(
    pass: &Pass,
    buffers_of: &impl Fn(SurfaceId) -> Option<[TextureId; 2]>,
) -> ([Option<Attachment>; 4], Option<Attachment>) {
    match pass.destination {
        Destination::Textures { colors, depth } => (colors, depth),
        Destination::Surface(surface) => match buffers_of(surface) {
            Some([color, depth]) => ([Some(color.into()), None, None, None], Some(depth.into())),
            None => Default::default(),
        },
    }
}

impl Lifetimes {
    pub fn clear(&mut self) {
        for id in self.listed.drain(..) {
            self.states[id.0] = State::default();
        }
    }

    fn list(&mut self, id: TextureId) -> Result<&mut State> {
        if self.states.len() <= id.0 {
            self.states.try_reserve(id.0 + 1 - self.states.len())?;
            self.states.resize(id.0 + 1, State::default());
        }
        if !self.states[id.0].is_listed {
            self.listed.try_reserve(1)?;
            self.listed.push(id);
            self.states[id.0].is_listed = true;
        }
        Ok(&mut self.states[id.0])
    }

    /// Says that these planes of a texture's first picture are of no use before the plan or after it.
    pub fn add_transient(&mut self, id: TextureId, planes: Planes) -> Result<()> {
        let state = self.list(id)?;
        state.blank = planes;
        state.unread = planes;
        Ok(())
    }

    /// Adds clears and discards to the plan's passes, and takes away the resolves that nothing sees.
    pub fn settle(
        &mut self,
        plan: &mut Plan,
        buffers_of: impl Fn(SurfaceId) -> Option<[TextureId; 2]>,
    ) -> Result<()> {
        for pass in &plan.passes {
            let (colors, depth) = attachments_of(pass, &buffers_of);
            for attachment in colors.into_iter().chain([depth]).flatten() {
                self.list(attachment.texture)?.is_reversed |= pass.far_depth == Some(0.0);
            }
        }
        for pass in &mut plan.passes {
            let (colors, depth) = attachments_of(pass, &buffers_of);
            self.clear_blank_planes(pass, colors, depth);
        }
        for (index, pass) in plan.passes.iter_mut().enumerate().rev() {
            pass.halved.into_iter().flatten().for_each(|id| self.note_sampled(id));
            let (colors, depth) = attachments_of(pass, &buffers_of);
            self.discard_colors(pass, colors);
            if let Some(depth) = depth {
                self.discard_depth(pass, depth);
            }
            // Nothing comes before the first pass, which is often the only one.
            if index > 0 {
                plan.textures[pass.textures.clone()]
                    .iter()
                    .for_each(|each| self.note_sampled(each.0));
                for step in &plan.steps[pass.steps.clone()] {
                    self.note_step(step, &plan.storage);
                }
            }
        }
        Ok(())
    }

    /// Has the pass clear what it would otherwise load from a plan before.
    fn clear_blank_planes(
        &mut self,
        pass: &mut Pass,
        colors: [Option<Attachment>; 4],
        depth: Option<Attachment>,
    ) {
        let drawn = Planes::drawn_by(pass);
        // Only a pass with one colour has a transient one.
        if let [Some(color), None, ..] = colors {
            let state = &mut self.states[color.texture.0];
            if color.level == state.level && state.blank.has(drawn) {
                pass.clear.color.get_or_insert([0.0; 4]);
            }
            state.blank = Planes::NONE;
        }
        let Some(depth) = depth else { return };
        let state = &mut self.states[depth.texture.0];
        if state.blank.has(Planes::DEPTH) {
            pass.clear.depth.get_or_insert(if state.is_reversed { 0.0 } else { 1.0 });
        }
        pass.clear.stencil |= state.blank.has(Planes::STENCIL) && has_stencil(pass);
        state.blank = Planes::NONE;
    }

    fn note_step(&mut self, step: &Step, storage: &[Storage]) {
        match step {
            Step::Fetch { from: Fetched::Texture(from), .. } => self.note_sampled(from.texture),
            Step::Dispatch(dispatch) => {
                for each in &storage[dispatch.storage.clone()] {
                    if let Storage::Image { texture, .. } = *each {
                        self.note_sampled(texture);
                    }
                }
            }
            Step::Fetch { .. } | Step::GenerateMips(_) => {}
        }
    }

    fn note_sampled(&mut self, id: TextureId) {
        if let Some(state) = self.states.get_mut(id.0) {
            state.unread.0 &= Planes::SAMPLES.0;
        }
    }

    fn unread(&mut self, Attachment { texture, level }: Attachment) -> &mut Planes {
        let state = &mut self.states[texture.0];
        if std::mem::replace(&mut state.level, level) != level {
            state.unread = Planes::NONE;
        }
        &mut state.unread
    }

    fn discard_colors(&mut self, pass: &mut Pass, colors: [Option<Attachment>; 4]) {
        if colors[0].is_none() {
            return;
        }
        let drawn = Planes::drawn_by(pass);
        pass.resolves &=
            colors.into_iter().flatten().any(|color| !self.unread(color).has(Planes::PICTURE));
        for (color, is_discarded) in colors.into_iter().flatten().zip(&mut pass.discards.colors) {
            let unread = self.unread(color);
            *is_discarded = unread.has(drawn);
            unread.set(drawn, pass.clear.color.is_some());
            if pass.resolves {
                unread.set(Planes::PICTURE, true);
            }
        }
    }

    fn discard_depth(&mut self, pass: &mut Pass, depth: Attachment) {
        let unread = self.unread(depth);
        pass.discards.depth = unread.has(Planes::DEPTH);
        pass.discards.stencil = unread.has(Planes::STENCIL) && has_stencil(pass);
        // A pass that would only pass the planes on has no need to load them.
        if pass.far_depth.is_none() {
            pass.clear.depth = pass.clear.depth.or(pass.discards.depth.then_some(1.0));
            pass.clear.stencil |= pass.discards.stencil;
        }
        unread.set(Planes::DEPTH, pass.clear.depth.is_some());
        unread.set(Planes::STENCIL, pass.clear.stencil);
    }
}

fn has_stencil(pass: &Pass) -> bool {
    pass.attachments.depth == Some(Format::DepthStencil)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;
    use crate::{
        frame::{Clear, Target, passes},
        resources::{Attachments, Filter, Sampling},
    };

    /// Textures 0 to 3 are colours, and 4 to 7 the depths that go with them. The odd ones have samples, and
    /// those from 2 and from 6 are transient.
    #[derive(Clone, Debug)]
    struct Step {
        color: usize,
        layer: u32,
        clears: [bool; 3],
        uses_depth: bool,
        sampled: Option<usize>,
    }

    fn step() -> impl Strategy<Value = Step> {
        (0..4_usize, 0..2_u32, any::<[bool; 3]>(), any::<bool>(), prop::option::of(0..6_usize))
            .prop_map(|(color, layer, clears, uses_depth, sampled)| Step {
                color,
                layer: if color == 0 { layer } else { 0 },
                clears,
                uses_depth,
                sampled: sampled.filter(|&id| id != color && id != color + 4),
            })
    }

    fn plan_of(steps: &[Step]) -> Plan {
        let mut plan = Plan::default();
        for &Step { color, layer, clears, uses_depth, sampled } in steps {
            let level = Level { mip: 0, layer };
            let [first, depth] =
                [color, color + 4].map(|id| Some(Attachment { texture: TextureId(id), level }));
            let attachments = Attachments {
                colors: [Some(Format::Rgba8), None, None, None],
                depth: Some(Format::DepthStencil),
                samples: [1, 4][color % 2],
            };
            let destination = Destination::Textures { colors: [first, None, None, None], depth };
            let mut pass =
                passes::empty(&Target::labelled(""), destination, attachments, (1, 1), &plan);
            pass.clear = Clear {
                color: clears[0].then_some([0.0; 4]),
                depth: clears[1].then_some(1.0),
                stencil: clears[2],
            };
            pass.far_depth = uses_depth.then_some(1.0);
            pass.resolves = attachments.samples > 1;
            plan.textures
                .extend(sampled.map(|id| (TextureId(id), Sampling::plain(Filter::Nearest))));
            pass.textures.end = plan.textures.len();
            plan.passes.push(pass);
        }
        plan
    }

    fn settled(steps: &[Step]) -> Plan {
        let mut plan = plan_of(steps);
        let mut lifetimes = Lifetimes::default();
        for id in [2, 3, 6, 7] {
            lifetimes.add_transient(TextureId(id), Planes::ALL_BUT_PICTURE).unwrap();
        }
        lifetimes.settle(&mut plan, |_| None).unwrap();
        plan
    }

    fn is_transient(id: usize, plane: Planes) -> bool {
        id % 4 >= 2 && plane != Planes::PICTURE
    }

    /// Gives a number for all that has gone into each lasting plane. A transient one starts as `blank`.
    fn run(plan: &Plan, blank: u64) -> Vec<u64> {
        const CLEARED: u64 = 1;
        const GARBAGE: u64 = 2;
        let mix = |a: u64, b: u64| (a.rotate_left(7) ^ b).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let all = [Planes::PICTURE, Planes::SAMPLES, Planes::DEPTH, Planes::STENCIL];
        let keys = || {
            (0..8)
                .flat_map(|id| (0..2).flat_map(move |layer| all.map(|plane| (id, layer, plane.0))))
        };
        let mut memory: HashMap<(usize, u32, u8), u64> = keys()
            .map(|key| (key, if is_transient(key.0, Planes(key.2)) { blank } else { 3 }))
            .collect();
        for pass in &plan.passes {
            let ([Some(color), ..], Some(depth)) = attachments_of(pass, &|_| None) else {
                unreachable!()
            };
            let key = |of: Attachment, plane: Planes| (of.texture.0, of.level.layer, plane.0);
            let places = [
                key(color, Planes::drawn_by(pass)),
                key(depth, Planes::DEPTH),
                key(depth, Planes::STENCIL),
            ];
            let clears =
                [pass.clear.color.is_some(), pass.clear.depth.is_some(), pass.clear.stencil];
            let mut on_chip =
                [0, 1, 2].map(|at| if clears[at] { CLEARED } else { memory[&places[at]] });
            let used = if pass.far_depth.is_some() { 3 } else { 1 };
            let mut drawn = on_chip[..used].iter().fold(5, |sum, &each| mix(sum, each));
            for &(TextureId(id), _) in &plan.textures[pass.textures.clone()] {
                let plane = if id < 4 { Planes::PICTURE } else { Planes::DEPTH };
                drawn = (0..2).fold(drawn, |sum, layer| mix(sum, memory[&(id, layer, plane.0)]));
            }
            on_chip[..used].fill(drawn);
            let discards = [pass.discards.colors[0], pass.discards.depth, pass.discards.stencil];
            for at in 0..3 {
                memory.insert(places[at], if discards[at] { GARBAGE } else { on_chip[at] });
            }
            if pass.resolves {
                memory.insert(key(color, Planes::PICTURE), on_chip[0]);
            }
        }
        keys().filter(|key| !is_transient(key.0, Planes(key.2))).map(|key| memory[&key]).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn nothing_that_lasts_can_tell_what_was_discarded(steps in prop::collection::vec(step(), 1..10)) {
            prop_assert_eq!(run(&settled(&steps), 2), run(&plan_of(&steps), 1));
        }
    }

    #[test]
    fn what_is_overwritten_or_transient_is_not_stored_and_only_the_last_resolve_is_made() {
        let step =
            |color, clears| Step { color, layer: 0, clears, uses_depth: true, sampled: None };
        let plan =
            settled(&[step(1, [true; 3]), step(3, [false; 3]), step(1, [false, true, false])]);
        let stored = |pass: &Pass| {
            [!pass.discards.colors[0], !pass.discards.depth, !pass.discards.stencil, pass.resolves]
        };
        assert_eq!(
            plan.passes.iter().map(stored).collect::<Vec<_>>(),
            [[true, false, true, false], [false, false, false, true], [true; 4]]
        );
        assert_eq!(
            plan.passes[1].clear,
            Clear { color: Some([0.0; 4]), depth: Some(1.0), stencil: true }
        );
    }
}
