//! Resolves the states' lights, once for each camera that sees them. `docs/lighting.md` is the manual.

pub mod eye;
mod lamps;
mod shadow_layout;
pub mod sky;
mod view;

use glam::{DVec3, Mat4};
use rustc_hash::FxHashMap;

use self::{lamps::LampSorter, sky::SkyBlurrer};
pub use self::{
    shadow_layout::{ShadowCamera, ShadowLayout},
    view::{ColorOutput, View},
};
use super::{
    Frame, Light, MatrixBits, Recording, Run, Scene, Settings, State, TARGET_DEPTH_ONLY, Target,
    camera, output::Output,
};
use crate::{
    abi::{self, Rect},
    error::{Result, error},
    fallible::try_push,
    resources::{DepthTest, DepthWrite, Format, TextureId, TextureShape},
    shader::Variant,
};

/// The most pairs of a camera and a light that have shadow maps of their own, in the targets of one picture.
const MOST_SHADOW_MAPS: usize = 8;

pub struct ShadowMap {
    pub layout: ShadowLayout,
    /// As in [`View`].
    pub camera: u32,
    /// Holds the depths, unless the device cannot compare those.
    pub depth: TextureId,
    /// Holds them then, in its bytes.
    pub color: Option<TextureId>,
}

/// The lights of the targets that draw one picture. Keeps its tables, so that a steady frame allocates nothing.
#[derive(Default)]
pub struct Lights {
    views: Vec<View>,
    pub shadow_maps: Vec<ShadowMap>,
    /// Each viewport that shows a sky, and the index of its view.
    pub backgrounds: Vec<(Rect, u32)>,
    /// Counts the pictures.
    stamp: u64,
    /// For each recording, by the index of settings: the last picture that used them, and their view in that.
    by_settings: Vec<Vec<(u64, u32)>>,
    /// By the recording's index, the light's and the camera's.
    by_light: FxHashMap<(usize, u32, u32), u32>,
    /// By the view, the projection and the viewport.
    cameras: FxHashMap<([MatrixBits; 2], Rect), u32>,
    /// What the last view's lamps depend on: the recording, the range of its lamps, the camera and the shadow map.
    last_lamps: Option<(usize, [u32; 2], u32, Option<TextureId>)>,
    lamps: LampSorter,
    pub skies: SkyBlurrer,
}

/// The targets that draw one picture, each as its recording's index and its own.
pub type Group<'a> = &'a [(usize, usize)];

impl Lights {
    /// Whether any light is linear, or `None` if there is none.
    pub fn are_linear(&self) -> Option<bool> {
        self.views.iter().map(|view| view.is_linear).max()
    }

    pub fn view(&self, index: u32) -> &View {
        &self.views[index as usize]
    }

    /// Finds the views of these targets' jobs, and adds the passes that blur their skies.
    pub fn resolve(
        &mut self,
        frame: &Frame,
        group: Group<'_>,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<()> {
        self.stamp += 1;
        if !self.views.is_empty() {
            self.views.clear();
            self.shadow_maps.clear();
            self.backgrounds.clear();
            self.by_light.clear();
            self.cameras.clear();
            self.last_lamps = None;
        }
        for &(at, index) in group {
            let recording = &frame.recordings[at];
            let target = &recording.targets[index];
            if recording.lights.is_empty() || target.has(TARGET_DEPTH_ONLY) {
                continue;
            }
            self.by_settings
                .try_reserve(frame.recordings.len().saturating_sub(self.by_settings.len()))?;
            self.by_settings.resize_with(self.by_settings.len().max(at + 1), Vec::new);
            let known = &mut self.by_settings[at];
            known.try_reserve(recording.settings.len().saturating_sub(known.len()))?;
            known.resize(known.len().max(recording.settings.len()), (0, 0));
            for run in recording.runs_of(target) {
                if self.by_settings[at][run.state.settings as usize].0 != self.stamp
                    && let Some(light) = recording.light(recording.settings(run.state))
                {
                    let place = Place {
                        frame,
                        group,
                        recording: at,
                        target,
                        settings: recording.settings(run.state),
                    };
                    let view = self.view_of(&place, light, scene, output)?;
                    self.by_settings[at][run.state.settings as usize] = (self.stamp, view);
                }
            }
        }
        Ok(())
    }

    fn view_of(
        &mut self,
        place: &Place<'_>,
        light: &Light,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<u32> {
        let Place { settings, .. } = *place;
        let recording = &place.frame.recordings[place.recording];
        let bits =
            [settings.view, settings.projection].map(|index| recording.matrices[index as usize]);
        let next = self.cameras.len() as u32;
        self.cameras.try_reserve(1)?;
        let camera = *self.cameras.entry((bits, settings.options.viewport)).or_insert(next);
        let key = (place.recording, settings.options.light, camera);
        let index = match self.by_light.get(&key) {
            Some(&index) => index,
            None => {
                self.by_light.try_reserve(1)?;
                self.views.try_reserve(1)?;
                let view = self.new_view(place, light, camera, scene, output);
                self.views.push(view);
                *self.by_light.entry(key).or_insert(self.views.len() as u32 - 1)
            }
        };
        let viewport = settings.options.viewport;
        if light.values.has(abi::LIGHT_BACKGROUND)
            && self.backgrounds.iter().rev().take(64).all(|known| known.0 != viewport)
        {
            try_push(&mut self.backgrounds, (viewport, index))?;
        }
        Ok(index)
    }

    fn new_view(
        &mut self,
        place: &Place<'_>,
        light: &Light,
        camera: u32,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> View {
        let Place { settings, target, .. } = *place;
        let recording = &place.frame.recordings[place.recording];
        let matrices = [settings.view, settings.projection].map(|index| recording.matrix(index));
        let mut view = View::new(
            &light.values,
            matrices,
            camera,
            camera::has_reversed_depth(target, settings),
        );
        if let Some(handle) = light.sky_picture.non_null() {
            let picture = (!scene.store.textures.is_pending(handle)).then(|| {
                let picture = sky::Picture::of(
                    scene.store.textures.get(handle)?,
                    scene.device.capabilities(),
                )?;
                Ok((picture, self.skies.blur(handle, picture, scene, output)?))
            });
            let picture: Result<_> = picture.transpose();
            view.set_sky(picture.unwrap_or_else(|error| {
                let name = scene.store.textures.labelled(handle).to_string();
                scene.store.warnings.add(error.about(format_args!("the sky is grey, for {name}")));
                None
            }));
        }

        let lamps = recording.lamps_of(light);
        let clip_depth = scene.store.clip_depth;
        let origin = place.origin().unwrap_or(light.values.origin.into());
        let max_size = scene.device.capabilities().max_texture_size;
        let layout =
            ShadowLayout::new(&light.values, lamps, matrices, origin, clip_depth, max_size);
        let map = layout.and_then(|layout| {
            let found = self.shadow_map(layout, camera, scene);
            found
                .map_err(|error| scene.store.warnings.add(error.about("shadows are left out")))
                .ok()
        });
        let map = map.map(|index| &self.shadow_maps[index]);
        if let Some(map) = map {
            view.features |= Variant::SHADOWS;
            view.features |=
                if light.values.has(abi::LIGHT_SHADOWS) { Variant::SUN_SHADOWS } else { 0 };
            view.shadow_map = Some(map.color.unwrap_or(map.depth));
            view.shadows = map.layout.uniforms(view.eye);
        }

        // A host may give each object a sky of its own, among the same lamps.
        let key =
            (place.recording, [light.first_lamp, light.values.lamp_count], camera, view.shadow_map);
        if let Some(last) = self.views.last().filter(|_| self.last_lamps.replace(key) == Some(key))
        {
            view.features |= last.features & Variant::LAMPS;
            view.lamps = last.lamps;
        } else if !lamps.is_empty() {
            self.last_lamps = Some(key);
            match self.lamps.light(&mut view, lamps, map.map(|map| &map.layout), scene) {
                Ok(()) => view.features |= Variant::LAMPS,
                Err(error) => scene.store.warnings.add(error.about("lamps are left out")),
            }
        }
        view
    }

    /// The index of the map that has this layout for this camera.
    fn shadow_map(
        &mut self,
        layout: ShadowLayout,
        camera: u32,
        scene: &mut Scene<'_>,
    ) -> Result<usize> {
        if let Some(known) =
            self.shadow_maps.iter().position(|map| map.camera == camera && map.layout == layout)
        {
            return Ok(known);
        }
        let device = scene.device.capabilities();
        if !device.has_precise_fragments {
            return Err(error!(Unsupported, "this device's fragments have no highp"));
        } else if self.shadow_maps.len() == MOST_SHADOW_MAPS {
            return Err(error!(
                Limit,
                "a target has more cameras and lights with shadows than the limit of {MOST_SHADOW_MAPS}"
            ));
        }
        let packs = !device.has(abi::FEATURE_MODERN_GLSL);
        let mut take = |format: Format| {
            let shape = TextureShape { is_target: true, ..TextureShape::flat(layout.size, format) };
            scene.store.scratch.take(scene.device, shape)
        };
        let depth = take(Format::Depth)?;
        let color = if packs { Some(take(Format::Rgba8)?) } else { None };
        try_push(&mut self.shadow_maps, ShadowMap { layout, camera, depth, color })?;
        Ok(self.shadow_maps.len() - 1)
    }
}

/// Where in a frame a state is.
struct Place<'a> {
    frame: &'a Frame,
    group: Group<'a>,
    recording: usize,
    target: &'a Target,
    settings: &'a Settings,
}

impl Place<'_> {
    /// Where the origin is, if a visual that was drawn under this view has said so.
    fn origin(&self) -> Option<DVec3> {
        let view = self.frame.recordings[self.recording].matrices[self.settings.view as usize];
        self.group.iter().find_map(|&(at, _)| {
            let recording = &self.frame.recordings[at];
            let mut origins = recording.origins.iter();
            origins
                .find(|(index, _)| recording.matrices[*index as usize] == view)
                .map(|found| found.1.into())
        })
    }
}

/// A light's view, from which a target's jobs are drawn again.
#[derive(Clone, Copy)]
pub struct Casting {
    pub from: ShadowCamera,
    /// The camera whose jobs cast, as in [`View`].
    pub camera: u32,
    /// Whether it compiles what culled jobs need, which the first of a map's views does for all.
    pub probes: bool,
}

/// How the jobs of one target are lit, or cast their shadows.
pub struct Lighting<'a> {
    pub lights: &'a Lights,
    /// The index of the target's recording.
    pub recording: usize,
    pub colors: ColorOutput,
    pub casting: Option<Casting>,
}

impl<'a> Lighting<'a> {
    /// `None` if the state sets no light.
    #[inline]
    pub fn view_of(&self, state: State) -> Option<&'a View> {
        let &(stamp, view) =
            self.lights.by_settings.get(self.recording)?.get(state.settings as usize)?;
        self.lights.views.get(view as usize).filter(|_| stamp == self.lights.stamp)
    }

    /// The view and the projection that a state's jobs are drawn with.
    #[inline]
    pub fn camera(&self, recording: &Recording, settings: &Settings) -> [Mat4; 2] {
        match &self.casting {
            Some(casting) => [casting.from.view, casting.from.projection],
            None => [settings.view, settings.projection].map(|index| recording.matrix(index)),
        }
    }

    /// From the world to the clip space that a state's jobs are culled in.
    #[inline]
    pub fn culling(&self, recording: &Recording, settings: &Settings) -> Mat4 {
        self.casting
            .as_ref()
            .map_or_else(|| recording.clip_from_world(settings), |casting| casting.from.culling)
    }

    /// Whether the run casts a shadow into the map that is being drawn.
    #[inline]
    pub fn casts(&self, recording: &Recording, run: &Run) -> bool {
        let camera = self.casting.as_ref().map(|casting| casting.camera);
        self.view_of(run.state).is_some_and(|view| Some(view.camera) == camera)
            && recording.casts_shadows(run)
    }
}

impl Recording {
    /// Only what hides things from the camera hides them from a light.
    #[inline]
    pub fn casts_shadows(&self, run: &Run) -> bool {
        let options = &self.settings(run.state).options;
        let raster = &options.raster;
        raster.depth_write == DepthWrite::On
            && raster.depth_test != DepthTest::Off
            && options.covers()
            && (run.extra == 0 || self.extra(run).scheduling.flags & abi::JOB_NO_SHADOW == 0)
            && (run.state.matrix == 0 || self.is_affine(run.state.matrix))
    }
}
