//! The targets in `shader`. A source is the vertex stage, the fragment stage and the include "a",
//! with a line of `----` between them. With no fragment stage, it is a compute shader.

use crate::shader::{self, Dialect, Flavor, Input, Source, SourceDesc, Stage, Variant};

const PLAIN: Variant = Variant { components: shader::ALL_COMPONENTS, ..Variant::PLAIN };

fn resolve(input: &[u8]) -> Option<Source> {
    let text = String::from_utf8_lossy(input);
    let mut parts = text.split("----\n");
    let [vertex, fragment, include] = [(); 3].map(|()| parts.next().unwrap_or_default().to_owned());
    let recipe = SourceDesc {
        is_compute: fragment.is_empty(),
        stages: [Input::Text(vertex), Input::Text(fragment)],
        defines: vec![("COUNT".into(), "3".into())],
        includes: vec![("a".into(), include)],
    };
    recipe.resolve(&crate::context::feature_list::includes(), &mut Vec::new()).ok()
}

pub fn preprocess(input: &[u8]) -> bool {
    let Some(source) = resolve(input) else { return false };
    _ = (source.needed_words(), source.components(), source.value_count());
    #[cfg(feature = "gl")]
    drop(source.named_storage());
    _ = (source.needed_block(), source.block_forms(), source.initialisers());
    // A driver's log may be anything too.
    source.locate(shader::compile_error(Stage::Vertex, &String::from_utf8_lossy(input)));
    let shared = |dialect| Flavor {
        batch: 4,
        is_bottom_up: true,
        bottom_up_samplers: vec!["u_texture".into()],
        ..Flavor::of(dialect)
    };
    let rich = Variant {
        colors: 2,
        draws_points: true,
        skinning: crate::shader::Skinning::Uniforms(8),
        ..PLAIN
    };
    let ways = [
        (PLAIN, Flavor::of(Dialect::Vulkan)),
        (PLAIN, Flavor::of(Dialect::Glsl120)),
        (rich, shared(Dialect::Es100)),
        (rich, shared(Dialect::Es300)),
    ];
    let is_accepted = ways.map(|(variant, flavor)| {
        [Stage::Vertex, Stage::Fragment]
            .map(|stage| shader::translate(&source, stage, variant, &flavor).is_ok())
    });
    is_accepted[0] == [true, !source.is_compute]
}

/// On through glslang, and back through the reflection.
#[cfg(feature = "vulkan")]
pub fn compile(input: &[u8]) -> bool {
    resolve(input).is_some_and(|source| {
        shader::compile_spirv(&source, PLAIN, None).map_err(|error| source.locate(error)).is_ok()
    })
}

/// As in a file of the cache: the length of the first stage in words, and both stages.
#[cfg(feature = "vulkan")]
pub fn reflect(input: &[u8]) -> bool {
    shader::cache::split(input)
        .is_some_and(|[mut vertex, mut fragment]| shader::link(&mut vertex, &mut fragment).is_ok())
}
