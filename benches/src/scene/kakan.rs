//! kakan, from a host that neither culls nor sorts, and treats both passes alike.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
    mem::zeroed,
    ptr::{null, null_mut},
};

use anyhow::{Result, ensure};
use glam::{Mat4, Vec4};

use super::{
    assets::{self, MATERIALS, MESHES},
    field::{Field, Pose, SIZE},
    shading::{self, MapLayout, SHADE},
};
use crate::{
    abi::*,
    api::{Functions, call, desc},
    race::{Contender, HasSession},
    session::Session,
};

const DEPTH_VERTEX: &CStr =
    c"attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
const DEPTH_FRAGMENT: &CStr = c"void main() {}";
const VARYINGS: &str = "
varying vec3 v_normal;
varying vec2 v_texcoord;
varying vec3 v_in_map;
";
const ATTRIBUTES: [(&CStr, u32, u32); 3] = [
    (c"a_position", ATTRIBUTE_FLOAT3, 0),
    (c"a_normal", ATTRIBUTE_FLOAT3, 12),
    (c"a_texcoord", ATTRIBUTE_FLOAT2, 24),
];

/// The tint is a uniform, or in a retained set the instance's value.
fn create_main_shader(session: &Session<'_>, is_retained: bool) -> Result<Shader> {
    let (varying, pass_on, uniform, tint) = match is_retained {
        true => ("varying vec4 v_tint;", "v_tint = kakan_value();", "", "v_tint"),
        false => ("", "", "uniform vec4 u_tint;", "u_tint"),
    };
    let vertex = format!(
        "attribute vec3 a_position;
        attribute vec3 a_normal;
        attribute vec2 a_texcoord;
        uniform mat4 u_to_map;
        {VARYINGS} {varying}
        void main() {{
            gl_Position = kakan_clip(a_position);
            v_normal = kakan_world_normal(a_normal);
            v_texcoord = a_texcoord;
            v_in_map = (u_to_map * kakan_world(a_position)).xyz;
            {pass_on}
        }}"
    );
    let fragment = format!(
        "uniform sampler2D u_texture;
        uniform sampler2D u_map;
        uniform vec4 u_material;
        {uniform} {VARYINGS} {varying} {SHADE}
        void main() {{
            vec4 albedo = texture2D(u_texture, v_texcoord) * u_material * {tint};
            gl_FragColor = shade(albedo, v_normal, v_in_map.z, texture2D(u_map, v_in_map.xy).r);
        }}"
    );
    session.create_shader(&CString::new(vertex)?, &CString::new(fragment)?)
}

fn create_map(session: &Session<'_>) -> Result<Texture> {
    let size = SIZE as u32;
    let mut map = Texture::default();
    // SAFETY: zero is valid in the descriptor, and the output is valid to write to.
    unsafe {
        let desc = desc!(TextureDesc { width: size, height: size, format: FORMAT_DEPTH });
        call!(session.api, texture_create(session.context, &desc, &mut map));
    }
    Ok(map)
}

/// The objects of one mesh and one material, which stay on the GPU.
struct Set {
    material: u16,
    visual: Visual,
}

fn create_sets(session: &Session<'_>, field: &Field, meshes: &[Mesh]) -> Result<Vec<Set>> {
    let mut groups: BTreeMap<_, (Vec<Mat4>, Vec<Vec4>)> = BTreeMap::new();
    for (object, transform) in field.objects.iter().zip(field.transforms(0.0)) {
        let (transforms, tints) = groups.entry((object.material, object.mesh)).or_default();
        transforms.push(transform);
        tints.push(object.tint);
    }
    let mut sets = Vec::new();
    for ((material, mesh), (transforms, tints)) in groups {
        let mut instances = Instances::default();
        // SAFETY: zero is valid in the descriptor, and both arrays have the count given.
        unsafe {
            let desc = desc!(InstancesDesc {
                mesh: meshes[usize::from(mesh)],
                count: transforms.len() as u32,
                transforms: transforms.as_ptr().cast(),
                values: tints.as_ptr().cast(),
                value_count: 1,
            });
            call!(session.api, instances_create(session.context, &desc, &mut instances));
        }
        sets.push(Set { material, visual: Visual { id: instances.id } });
    }
    Ok(sets)
}

pub struct Kakan<'a> {
    session: Session<'a>,
    field: &'a Field,
    meshes: Vec<Mesh>,
    textures: Vec<Texture>,
    colors: [Vec4; MATERIALS],
    /// Only for a still field.
    sets: Vec<Set>,
    map: Texture,
    depth_shader: Shader,
    main_shader: Shader,
    u_texture: Uniform,
    u_material: Uniform,
    u_tint: Uniform,
    u_map: Uniform,
    u_to_map: Uniform,
}

impl<'a> Kakan<'a> {
    pub fn new(api: &'a Functions, backend: u32, field: &'a Field) -> Result<Self> {
        // SAFETY: zero is valid in the descriptor.
        let options =
            unsafe { desc!(ContextDesc { backend: backend, clip_depth: CLIP_DEPTH_ZERO_TO_ONE }) };
        let session = Session::with(api, options, SIZE as u32)?;
        let meshes: Vec<Mesh> = (0..MESHES)
            .map(assets::mesh)
            .map(|mesh| session.create_mesh(&ATTRIBUTES, &mesh.vertices, &mesh.indices))
            .collect::<Result<_>>()?;
        Ok(Self {
            field,
            textures: (0..MATERIALS)
                .map(|material| session.create_texture(&assets::texels(material)))
                .collect::<Result<_>>()?,
            colors: assets::colors(),
            sets: if field.is_still { create_sets(&session, field, &meshes)? } else { Vec::new() },
            map: create_map(&session)?,
            depth_shader: session.create_shader(DEPTH_VERTEX, DEPTH_FRAGMENT)?,
            main_shader: create_main_shader(&session, field.is_still)?,
            u_texture: session.intern(c"u_texture")?,
            u_material: session.intern(c"u_material")?,
            u_tint: session.intern(c"u_tint")?,
            u_map: session.intern(c"u_map")?,
            u_to_map: session.intern(c"u_to_map")?,
            meshes,
            session,
        })
    }

    /// A call of the loops that fails shows in the picture, and in the count of instances.
    fn draw_all(&self, shader: Shader, pose: &Pose) -> Result<()> {
        let Session { api, recorder, .. } = self.session;
        // SAFETY: each matrix has its 16 floats, and each vector its 4.
        unsafe {
            call!(api, state_set_shader(recorder, shader));
            call!(api, state_set_order(recorder, ORDER_FREE));
            let set_vec4 = |name: Uniform, value: &Vec4| {
                (api.state_set_uniform)(
                    recorder,
                    name,
                    UNIFORM_VEC4,
                    value.as_ref().as_ptr().cast(),
                    1,
                )
            };
            let set_material = |material: u16| {
                let material = usize::from(material);
                (api.state_set_texture)(recorder, self.u_texture, self.textures[material], null());
                set_vec4(self.u_material, &self.colors[material]);
            };
            if self.field.is_still {
                for set in &self.sets {
                    set_material(set.material);
                    (api.job_draw)(recorder, set.visual, null(), null());
                }
            } else {
                for (object, transform) in self.field.objects.iter().zip(&pose.transforms) {
                    set_material(object.material);
                    set_vec4(self.u_tint, &object.tint);
                    let mesh = Visual { id: self.meshes[usize::from(object.mesh)].id };
                    (api.job_draw)(recorder, mesh, transform.as_ref().as_ptr(), null());
                }
            }
        }
        Ok(())
    }
}

impl Contender<Pose> for Kakan<'_> {
    fn record(&mut self, pose: &Pose) -> Result<()> {
        let Session { api, recorder, .. } = self.session;
        let floats = |matrix: &Mat4| matrix.as_ref().as_ptr();
        // SAFETY: zero is valid in the descriptor, and each matrix has its 16 floats.
        unsafe {
            let map = Attachment { texture: self.map, mip: 0, layer: 0 };
            let target = desc!(TargetDesc { flags: TARGET_CLEAR_DEPTH, depth: map });
            call!(api, target_new(recorder, &target, null_mut()));
            let light = &pose.light;
            call!(api, state_set_camera(recorder, floats(&light.view), floats(&light.projection)));
        }
        self.draw_all(self.depth_shader, pose)?;

        self.session.begin(pose.camera.view, pose.camera.projection)?;
        let to_map = shading::to_map(pose.light, MapLayout::TopDown);
        // SAFETY: as above.
        unsafe {
            let nearest = desc!(SamplerDesc { filter: FILTER_NEAREST });
            call!(api, state_set_texture(recorder, self.u_map, self.map, &nearest));
            let to_map = floats(&to_map).cast();
            call!(api, state_set_uniform(recorder, self.u_to_map, UNIFORM_MAT4, to_map, 1));
        }
        self.draw_all(self.main_shader, pose)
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
