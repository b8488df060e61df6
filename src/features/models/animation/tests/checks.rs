use super::*;
use crate::error::{
    Code::{self, *},
    Error,
};

#[track_caller]
fn assert_names(error: Option<Error>, code: Code, words: &str) {
    let error = error.unwrap_or_else(|| panic!("{words:?} is let through"));
    assert!(error.code() == code && error.message().contains(words), "{:?}: {error}", error.code());
}

#[test]
fn a_broken_description_is_named() {
    #[track_caller]
    fn refuses(code: Code, words: &str, spoil: fn(&mut RigDesc)) {
        let mut desc = figure();
        spoil(&mut desc);
        assert_names(Rig::new(desc).err(), code, words);
    }
    fn kick(desc: &mut RigDesc) -> &mut Channel {
        &mut desc.clips[0].channels[0]
    }
    refuses(InvalidValue, "\"hips\" is its own ancestor", |d| d.bones[3].parent = Some(1));
    refuses(InvalidValue, "bones[2]: its parents form a cycle", |d| d.bones[2].parent = Some(2));
    refuses(OutOfRange, "bones[2]: parent is 4", |d| d.bones[2].parent = Some(4));
    refuses(InvalidValue, "bones[1]: scale is [NaN", |d| d.bones[1].scale[0] = f32::NAN);
    refuses(InvalidValue, "bones[1]: rotation", |d| d.bones[1].rotation = [0.0; 4]);
    refuses(InvalidValue, "inverse_bind", |d| d.bones[1].inverse_bind = Some([f32::NAN; 16]));
    refuses(Limit, "65536 bones", |d| d.bones.resize(65536, d.bones[0].clone()));
    refuses(OutOfRange, "clips[0]: channels[0]: bone is 4", |d| kick(d).bone = 4);
    refuses(InvalidValue, "times[2] is 0.25, which is before", |d| kick(d).times[2] = 0.25);
    refuses(InvalidValue, "no keys", |d| kick(d).times.clear());
    refuses(InvalidValue, "need 12 each", |d| kick(d).interpolation = Interpolation::Cubic);
    refuses(InvalidValue, "key 1: value", |d| kick(d).values[5] = f32::INFINITY);
    refuses(OutOfRange, "vertices[3]: a bone is 4", |d| d.vertices[3].bones[0] = 4);
    refuses(InvalidValue, "a weight is -1", |d| d.vertices[3].weights[2] = -1.0);
    refuses(InvalidValue, "slack is NaN", |d| d.vertices[3].slack = f32::NAN);
    refuses(InvalidValue, "whole triangles", |d| d.indices.push(0));
    refuses(OutOfRange, "indices[1]: it is 120", |d| d.indices[1] = 120);
    refuses(OutOfRange, "rag_bones[1]: bone is 4", |d| d.rag_bones[1].bone = 4);
    refuses(InvalidValue, "another rag bone", |d| d.rag_bones[1].bone = 0);
    refuses(InvalidValue, "rag_bones[0]: tip", |d| d.rag_bones[0].tip = [0.0; 3]);
    refuses(Limit, "17 rag bones", |d| d.rag_bones.resize(17, d.rag_bones[0]));
    refuses(OutOfRange, "colliders[0]: bone is 4", |d| d.colliders[0].bone = Some(4));
    refuses(InvalidValue, "colliders[2]: the normal", |d| d.colliders[2].b = [0.0; 3]);
    refuses(Limit, "33 colliders", |d| d.colliders.resize(33, d.colliders[0]));
}

#[test]
fn a_broken_animation_is_named_and_left_alone() {
    let rig = Rig::new(figure()).unwrap();
    let refuses = |code, words, spoil: fn(&mut Animation, &mut f32, &mut Mat4)| {
        let mut animation = playing(&[layer(0, 0.0, 1.0)]);
        let mut seconds = 0.1;
        let mut placement = Mat4::IDENTITY;
        spoil(&mut animation, &mut seconds, &mut placement);
        let before = animation;
        let result = rig.tick(&mut animation, seconds, placement, &mut Scratch::default());
        assert_names(result.err(), code, words);
        assert_eq!(bytemuck::bytes_of(&animation), bytemuck::bytes_of(&before));
        draped(&rig, &posed(&rig, &animation, seconds));
    };
    refuses(OutOfRange, "layers[0]: clip is 1", |a, _, _| a.layers[0].clip = 1);
    refuses(InvalidValue, "layers[2]: time", |a, _, _| a.layers[2].time = f32::NAN);
    refuses(InvalidValue, "weight is -1", |a, _, _| a.layers[0].weight = -1.0);
    refuses(UnknownEnum, "flags", |a, _, _| a.layers[0].flags = 2);
    refuses(InvalidValue, "rags[1]: velocity", |a, _, _| a.rags[1].velocity[0] = f32::NAN);
    refuses(InvalidValue, "seconds is NaN", |_, seconds, _| *seconds = f32::NAN);
    refuses(InvalidValue, "placement", |_, _, placement| placement.w_axis.x = f32::INFINITY);
}

#[test]
fn an_animation_is_small_and_has_no_padding() {
    assert_eq!(size_of::<Animation>(), 4 * (4 * 5 + 11 + 16 * 7 + 8));
    assert_eq!(Animation::zeroed().rags.len(), crate::abi::MAX_RAG_BONES as usize);
}

#[test]
fn a_rig_is_saved_as_its_description_and_checked_when_it_is_read() {
    fn read<T: Send + Sync + serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
        rmp_serde::from_slice(bytes).map_err(|error| error.to_string())
    }
    let bytes = rmp_serde::to_vec_named(&Rig::new(figure()).unwrap()).unwrap();
    assert_eq!(read::<Rig>(&bytes).unwrap().desc(), &figure());
    let bytes = rmp_serde::to_vec_named(&RigDesc { bones: Vec::new(), ..figure() }).unwrap();
    assert!(read::<Rig>(&bytes).err().unwrap().contains("there are 0 bones"));
}
