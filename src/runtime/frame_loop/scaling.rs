//! Dynamic resolution. A scaled target draws into the top left part of its textures. For one on a
//! surface those are a pair of the surface's full size, and a target that follows stretches them.

use crate::{
    abi,
    error::Result,
    frame::{Attached, Recorder, Target},
    handle::{Handle, Kind},
    resources::{Names, Payload, SurfaceShape},
    runtime::context::Front,
    snapshot::Description,
    visuals::upscale,
};

impl Front {
    /// Its colour and its depth. They are made before the scale first moves, and anew for a new size.
    fn stand_ins(&mut self, surface: Handle, shape: SurfaceShape) -> Result<[Handle; 2]> {
        if let Some(&pair) = self.stand_ins.get(&surface)
            && self.catalog.texture(pair[0]).is_ok_and(|(old, _)| old.size == shape.size)
        {
            return Ok(pair);
        }
        self.drop_stand_ins(surface);
        let [color, depth] = shape.textures().map(|shape| {
            self.create_piece(
                surface,
                "scaled target".into(),
                Description::Plain(Payload::Texture { shape, pixels: None }),
            )
        });
        Ok(*self.stand_ins.entry(surface).or_insert([color?, depth?]))
    }

    pub fn drop_stand_ins(&mut self, surface: Handle) {
        self.stand_ins
            .remove(&surface)
            .into_iter()
            .flatten()
            .for_each(|texture| _ = self.destroy(texture));
    }

    /// Gives a recorder's scaled targets the present scale, and says whether it has any.
    pub fn scale_targets(&mut self, recorder: &mut Recorder, names: &Names) -> Result<bool> {
        let (scale, first, mut has_any) = (self.mailbox.scale, self.catalog.first_surface, false);
        let surface_of = |target: &Target| {
            target
                .pictures()
                .next()
                .or(first.non_null())
                .filter(|handle| handle.kind() == Some(Kind::Surface))
        };
        // The surface of the scaled target that comes next, as this goes from the last to the first.
        let mut goes_on = None;
        for at in (0..recorder.targets().len()).rev() {
            let target = &recorder.targets()[at];
            let (flags, label, surface) = (target.flags, target.label, surface_of(target));
            let (is_scaled, warms_up) =
                (target.has(abi::TARGET_SCALED), target.has(abi::TARGET_WARM_UP));
            if recorder.draws_in(at) && (!is_scaled || warms_up) {
                goes_on.take_if(|next| Some(*next) == surface);
            }
            if !is_scaled || !recorder.draws_in(at) {
                continue;
            }
            has_any |= !warms_up;
            let Some(surface) = surface else {
                recorder.target_mut(at).scale = scale;
                continue;
            };
            // The check will name a surface that is gone.
            let Some(shape) = self
                .catalog
                .surface(surface)
                .ok()
                .map(|found| *found.0)
                .filter(|shape| !shape.is_empty())
            else {
                continue;
            };
            let [color, depth] = self.stand_ins(surface, shape)?;
            let stretch = |recorder: &mut Recorder, flags: u32| {
                recorder
                    .insert_target(at + 1, Target { flags, surface, ..Target::labelled(label) })?;
                upscale::record(recorder, names.texture(), color, shape.size, scale)
            };
            // The stand-ins have the surface's formats, so a warm-up lacks only this pipeline.
            if warms_up {
                stretch(recorder, abi::TARGET_WARM_UP)?;
            }
            if warms_up || scale == 1.0 {
                continue;
            }
            let (target, attached) = (recorder.target_mut(at), |texture: Handle| Attached {
                texture,
                ..Attached::default()
            });
            (target.surface, target.colors[0], target.depth, target.scale) =
                (Handle::NULL, attached(color), attached(depth), scale);
            if goes_on.replace(surface) != Some(surface) {
                let clears = abi::TARGET_CLEAR_DEPTH | abi::TARGET_CLEAR_STENCIL;
                stretch(recorder, flags & abi::TARGET_REVERSED_DEPTH | clears)?;
            }
        }
        Ok(has_any)
    }
}
