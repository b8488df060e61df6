//! Who races in each heat, and what must hold for its figures to mean what they say.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    bgfx::Bgfx,
    culling::Spheres,
    field::{Field, Pose},
    kakan::Kakan,
    raw_gl::RawGl,
};
use crate::{
    abi::{BACKEND_GL, BACKEND_VULKAN, Stats},
    api::Functions,
    draws::{self, cubes},
    race::{self, Entry, HasSession, Pixels, Subject, race},
};

const OBJECTS: usize = 10_000;
const STILL_OBJECTS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    /// The realistic frame.
    Moving,
    /// Ten times as many objects, which stand still, and which kakan has in retained sets.
    Still,
    /// Cubes that are all in view, each with a uniform of its own.
    UniformEach,
    /// Cubes that are all in view, each with another texture than the one before.
    Unmerged,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Vulkan,
    /// GL that draws nothing, for the times.
    GlNoop,
    /// GL that draws, only to compare the pictures.
    GlPixels,
}

impl Driver {
    pub fn settings(self) -> &'static [(&'static str, &'static str)] {
        const HEADLESS: (&str, &str) = ("EGL_PLATFORM", "surfaceless");
        match self {
            // llvmpipe does its vertex work on the calling thread, where it would count as the
            // library's. Mesa's driver thread adds to every draw, which flatters whoever merges.
            Self::GlNoop => &[HEADLESS, ("GALLIUM_NOOP", "1"), ("GALLIUM_THREAD", "0")],
            Self::Vulkan | Self::GlPixels => &[HEADLESS],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Heat {
    pub case: Case,
    pub driver: Driver,
}

impl Heat {
    pub fn run(self, api: &Functions) -> Result<Value> {
        match self.case {
            Case::Moving => self.race_field(api, &Field::moving(OBJECTS)),
            Case::Still => self.race_field(api, &Field::still(STILL_OBJECTS)),
            Case::UniformEach => self.race_cubes(api, cubes::Case::ColorEach),
            Case::Unmerged => self.race_cubes(api, cubes::Case::TextureEach),
        }
    }

    fn is_gl(self) -> bool {
        self.driver != Driver::Vulkan
    }

    fn backend(self) -> u32 {
        if self.is_gl() { BACKEND_GL } else { BACKEND_VULKAN }
    }

    fn pixels(self) -> Pixels {
        if self.driver == Driver::GlNoop { Pixels::NotDrawn } else { Pixels::Compared }
    }

    fn rounds(self) -> usize {
        match (self.driver, self.case) {
            (Driver::GlPixels, _) => 1,
            (_, Case::Still) => 5,
            _ => 15,
        }
    }

    fn race_field(self, api: &Functions, field: &Field) -> Result<Value> {
        let count = field.objects.len();
        let mut kakan = Kakan::new(api, self.backend(), field)?;
        let has_raw = self.is_gl() && self.case == Case::Moving;
        let mut raw = if has_raw { Some(RawGl::new(field)?) } else { None };
        let mut bgfx = Bgfx::new(self.is_gl(), field)?;
        let mut all: Vec<Entry<'_, Pose>> =
            vec![("kakan", count, &mut kakan), ("bgfx", count, &mut bgfx)];
        if let Some(raw) = &mut raw {
            all.push(("raw", count, raw));
        }
        let mut report = race(field, all, self.rounds(), self.pixels())?;
        for round in 0..=self.rounds() {
            shares_seen(field, &field.start(count, round))?;
        }
        let pose = field.start(count, 1);
        race::report_steady_frame(&mut report, &mut kakan, &*pose)?;
        let [by_light, by_camera] = shares_seen(field, &pose)?;
        // A sphere can reach into a view that its mesh does not, but only at the view's edge.
        let least = 0.9 * (by_light + by_camera) * count as f64;
        let instances = kakan.session().stats()?.instances;
        ensure!(f64::from(instances) >= least, "kakan drew only {instances} objects");
        report["objects"] = count.into();
        report["seen_by_light"] = by_light.into();
        report["seen_by_camera"] = by_camera.into();
        Ok(report)
    }

    fn race_cubes(self, api: &Functions, case: cubes::Case) -> Result<Value> {
        let mut kakan = draws::kakan::Kakan::new(api, self.backend(), case)?;
        let mut bgfx = draws::bgfx::Bgfx::new(self.is_gl(), case)?;
        let all: Vec<Entry<'_, _>> =
            vec![("kakan", OBJECTS, &mut kakan), ("bgfx", OBJECTS, &mut bgfx)];
        let mut report = race(&case, all, self.rounds(), self.pixels())?;
        race::report_steady_frame(&mut report, &mut kakan, &*case.start(OBJECTS, 1))?;
        let Stats { instances, draw_calls, .. } = kakan.session().stats()?;
        ensure!(instances as usize == OBJECTS, "only {instances} cubes are in view");
        if self.case == Case::Unmerged {
            ensure!(draw_calls as usize == OBJECTS, "kakan made {draw_calls} draws");
        }
        report["objects"] = OBJECTS.into();
        Ok(report)
    }
}

/// The shares of the objects that the light and the camera see. Fails unless each is about a quarter.
fn shares_seen(field: &Field, pose: &Pose) -> Result<[f64; 2]> {
    let mut spheres = Spheres::default();
    spheres.update(field, pose);
    let mut seen = Vec::new();
    let shares = [pose.light, pose.camera].map(|camera| {
        spheres.cull(&camera, &mut seen);
        seen.len() as f64 / field.objects.len() as f64
    });
    ensure!(
        shares.iter().all(|share| (0.22..0.28).contains(share)),
        "the passes see {shares:?} of the objects, not a quarter"
    );
    Ok(shares)
}
