//! kakan's side: one call for each sprite, in the game's own order.

use std::{ffi::CStr, mem::zeroed, ptr::null_mut};

use anyhow::{Result, ensure};

use super::{Mover, SIZE, SPRITE_SIDE, texels};
use crate::{
    abi::*,
    api::{Functions, call, desc},
    race::{Contender, HasSession},
    session::Session,
};

pub struct Kakan<'a> {
    session: Session<'a>,
    textures: Vec<Texture>,
}

impl<'a> Kakan<'a> {
    pub fn new(api: &'a Functions, textures: usize) -> Result<Self> {
        let session = Session::new(api, BACKEND_GL, SIZE)?;
        let textures = (0..textures).map(|number| session.create_texture(&texels(number)));
        Ok(Self { textures: textures.collect::<Result<_>>()?, session })
    }
}

/// Starts a target on the surface, under a camera whose top left corner is at `position`.
pub fn begin(session: &Session<'_>, size: u32, position: [f32; 2]) -> Result<()> {
    let Session { api, recorder, .. } = *session;
    // SAFETY: zero is valid in the descriptors.
    unsafe {
        call!(
            api,
            target_new(recorder, &desc!(TargetDesc { flags: TARGET_CLEAR_COLOR }), null_mut())
        );
        call!(
            api,
            state_set_camera2d(
                recorder,
                &desc!(Camera2d { width: size, height: size, position: position })
            )
        );
    }
    Ok(())
}

impl Contender<[Mover]> for Kakan<'_> {
    fn record(&mut self, movers: &[Mover]) -> Result<()> {
        let Session { api, recorder, .. } = self.session;
        begin(&self.session, SIZE, [0.0; 2])?;
        let is_sorted = self.textures.len() > 1;
        // SAFETY: zero is valid in the sprite, and its tint has four floats.
        unsafe {
            call!(
                api,
                state_set_order(recorder, if is_sorted { ORDER_BY_KEY } else { ORDER_RECORDED })
            );
            for mover in movers {
                let sprite = desc!(Sprite {
                    flags: SPRITE_NEAREST,
                    texture: self.textures[mover.texture],
                    position: mover.position.into(),
                    size: [SPRITE_SIDE; 2],
                    origin: [0.5; 2],
                    rotation: mover.angle,
                    sort_key: if is_sorted { mover.position.y } else { 0.0 },
                    tint: mover.tint.as_ptr(),
                });
                call!(api, job_sprite(recorder, &sprite));
            }
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        self.session.end_frame()
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.session.ensure_nothing_dropped()?;
        self.session.read()
    }
}

impl HasSession for Kakan<'_> {
    fn session(&self) -> &Session<'_> {
        &self.session
    }
}
