//! Other people's files, from the `models` folder under `KAKAN_TEST_DATA`.

use std::{array::from_fn, path::Path};

use super::*;

/// Column by column.
type Matrix = [f64; 16];

fn times(a: &Matrix, b: &[f64]) -> Matrix {
    from_fn(|at| (0..4).map(|k| a[k * 4 + at % 4] * b[at / 4 * 4 + k]).sum())
}

fn index(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

/// The glTF specification's formulas, written without the importer, `animation` or glam.
impl Model {
    fn rows(&self, accessor: &Value, width: usize) -> Vec<Vec<f64>> {
        let accessor = &self.json["accessors"][index(accessor)];
        let view = &self.json["bufferViews"][index(&accessor["bufferView"])];
        let bytes = &self.binary[index(&view["byteOffset"]) + index(&accessor["byteOffset"])..];
        let size = if accessor["componentType"] == 5126 { 4 } else { 2 };
        let stride = index(&view["byteStride"]).max(width * size);
        let number = |bytes: &[u8]| match *bytes {
            [a, b] => f64::from(u16::from_le_bytes([a, b])),
            _ => f64::from(f32::from_le_bytes(bytes.try_into().unwrap())),
        };
        let row = |row| bytes[row * stride..].chunks(size).take(width).map(number).collect();
        (0..index(&accessor["count"])).map(row).collect()
    }

    fn property(
        &self,
        clip: &Value,
        time: f64,
        node: usize,
        path: &str,
        default: &[f64],
    ) -> Vec<f64> {
        let mut channels = clip["channels"].as_array().unwrap().iter();
        let target = json!({"node": node, "path": path});
        let Some(channel) = channels.find(|channel| channel["target"] == target) else {
            return serde_json::from_value(self.json["nodes"][node][path].clone())
                .unwrap_or(default.to_vec());
        };
        let sampler = &clip["samplers"][index(&channel["sampler"])];
        let keys = self.rows(&sampler["input"], 1);
        let values = self.rows(&sampler["output"], default.len());
        let next = keys.iter().position(|key| key[0] > time).unwrap();
        let part = (time - keys[next - 1][0]) / (keys[next][0] - keys[next - 1][0]);
        let pairs = values[next - 1].iter().zip(&values[next]);
        let dot: f64 = pairs.clone().map(|(a, b)| a * b).sum();
        let (mut from, mut to) = (1.0 - part, part);
        if path == "rotation" {
            let angle = dot.abs().min(1.0).acos().max(1e-9);
            from = (from * angle).sin() / angle.sin();
            to = (to * angle).sin() / angle.sin() * dot.signum();
        }
        pairs.map(|(a, b)| a * from + b * to).collect()
    }

    fn global(&self, clip: &Value, time: f64, node: usize) -> Matrix {
        let t = self.property(clip, time, node, "translation", &[0.0; 3]);
        let s = self.property(clip, time, node, "scale", &[1.0; 3]);
        let q = self.property(clip, time, node, "rotation", &[0.0, 0.0, 0.0, 1.0]);
        let (x, y, z, w) = (q[0], q[1], q[2], q[3]);
        let columns = [
            [0.5 - y * y - z * z, x * y + z * w, x * z - y * w, 0.0].map(|each| 2.0 * each * s[0]),
            [x * y - z * w, 0.5 - x * x - z * z, y * z + x * w, 0.0].map(|each| 2.0 * each * s[1]),
            [x * z + y * w, y * z - x * w, 0.5 - x * x - y * y, 0.0].map(|each| 2.0 * each * s[2]),
            [t[0], t[1], t[2], 1.0],
        ];
        let local = from_fn(|at| columns[at / 4][at % 4]);
        let is_parent = |other: &Value| {
            other["children"].as_array().is_some_and(|all| all.contains(&json!(node)))
        };
        let parent = self.json["nodes"].as_array().unwrap().iter().position(is_parent);
        parent.map_or(local, |parent| times(&self.global(clip, time, parent), &local))
    }

    fn skinned(&self, clip: &str, time: f64) -> Vec<[f64; 3]> {
        let clip =
            self.json["animations"].as_array().unwrap().iter().find(|each| each["name"] == clip);
        let skin = &self.json["skins"][0];
        let primitive = &self.json["meshes"][0]["primitives"][0];
        let binds = self.rows(&skin["inverseBindMatrices"], 16).into_iter().enumerate();
        let global = |at: usize| self.global(clip.unwrap(), time, index(&skin["joints"][at]));
        let matrices: Vec<_> = binds.map(|(at, bind)| times(&global(at), &bind)).collect();
        let [points, joints, weights] = [("POSITION", 3), ("JOINTS_0", 4), ("WEIGHTS_0", 4)]
            .map(|(name, width)| self.rows(&primitive["attributes"][name], width));
        let part = |at: usize, slot: usize, row: usize| {
            let m = matrices[joints[at][slot] as usize];
            let p = &points[at];
            weights[at][slot]
                * (m[row] * p[0] + m[4 + row] * p[1] + m[8 + row] * p[2] + m[12 + row])
        };
        (0..points.len())
            .map(|at| from_fn(|row| (0..4).map(|slot| part(at, slot, row)).sum()))
            .collect()
    }
}

#[test]
#[ignore = "needs KAKAN_TEST_DATA"]
fn the_fox_walks_as_the_specification_says() {
    let folder = std::env::var_os("KAKAN_TEST_DATA").expect("KAKAN_TEST_DATA is not set");
    let file = std::fs::read(Path::new(&folder).join("models/fox.glb")).unwrap();
    let end = 20 + u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize;
    let raw = Model {
        json: serde_json::from_slice(&file[20..end]).unwrap(),
        binary: file[end + 8..].to_vec(),
    };

    let posed =
        |time| corners(import(&file, None, None, Default::default()).unwrap(), "Walk", time);
    assert_ne!(posed(0.0), posed(0.3));
    for time in [0.0, 0.11, 0.3, 0.52, 0.7] {
        let found = posed(time);
        let wanted = raw.skinned("Walk", time.into());
        assert_eq!((found.len(), wanted.len()), (1728, 1728));
        for (found, wanted) in found.iter().zip(wanted) {
            // The fox is 155 long.
            let is_near = (0..3).all(|at| (f64::from(found[at]) - wanted[at]).abs() < 1e-3);
            assert!(is_near, "at {time} s, {found:?} is not {wanted:?}");
        }
    }
}
