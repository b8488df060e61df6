use std::io::Write;

use base64::Engine;

use super::{layer::Layer, *};
use crate::{
    error::Code,
    features::tiles::grid::{LayerInfo, check_size},
};

const IDS: [u32; 6] = [1, 0, 0x8000_0002, 0x5000_0131, 7, 0xE000_0007];
const KINDS: [u32; 6] = [1, 0, 2, 0x131, 7, 7];
const FORMS: [(&str, &str); 5] =
    [("csv", ""), ("base64", ""), ("base64", "zlib"), ("base64", "gzip"), ("base64", "zstd")];

fn load(text: &str, layer: Option<&str>) -> Result<Layer> {
    import(text.as_bytes(), layer, check_size)
}

fn layer(origin: (i32, i32), kinds: [u32; 6], flips: [u8; 6]) -> Layer {
    let info = LayerInfo { tile_size: (8, 8), ..LayerInfo::default() };
    Layer {
        width: 3,
        height: 2,
        origin,
        kinds: kinds.into(),
        flips: flips.into(),
        info,
        frame: None,
    }
}

fn encode(ids: &[u32], (encoding, compression): (&str, &str)) -> String {
    if encoding == "csv" {
        return ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",\n");
    }
    let bytes: Vec<u8> = ids.iter().flat_map(|id| id.to_le_bytes()).collect();
    let mut packed = Vec::new();
    let level = flate2::Compression::fast();
    match compression {
        "zlib" => flate2::write::ZlibEncoder::new(&mut packed, level).write_all(&bytes).unwrap(),
        "gzip" => flate2::write::GzEncoder::new(&mut packed, level).write_all(&bytes).unwrap(),
        "zstd" => packed = zstd::encode_all(&bytes[..], 1).unwrap(),
        _ => packed = bytes,
    }
    base64::engine::general_purpose::STANDARD.encode(packed)
}

/// Tilesets and templates that do not exist, as when a map comes from memory.
fn tmx(infinite: bool, layers: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" width="3" height="2" tilewidth="8" tileheight="8" infinite="{}">
 <tileset firstgid="1" source="absent.tsx"/><tileset firstgid="300" source="absent.tsj"/>
 <objectgroup name="Things"><object id="1" template="absent.tx"/></objectgroup>
 {layers}
</map>"#,
        u8::from(infinite)
    )
}

fn tmx_layer(name: &str, (encoding, compression): (&str, &str), data: &str) -> String {
    format!(
        r#"<layer name="{name}" width="3" height="2"><properties><property name="a" value="b"/></properties>
           <data encoding="{encoding}" compression="{compression}">
           {data}
           </data></layer>"#
    )
}

fn json(layers: &str) -> String {
    format!(
        r#"{{"orientation": "orthogonal", "tilewidth": 8, "tileheight": 8, "layers": [{{"type": "objectgroup"}}, {layers}]}}"#
    )
}

fn json_data(ids: &[u32], form: (&str, &str)) -> String {
    // Tiled escapes the slashes of base64.
    let data = encode(ids, form).replace('/', "\\/");
    if form.0 == "csv" { format!("[{data}]") } else { format!(r#""{data}""#) }
}

fn json_layer(name: &str, form: (&str, &str), body: &str) -> String {
    format!(
        r#"{{"type": "tilelayer", "name": "{name}", "width": 3, "height": 2, "encoding": "{}", "compression": "{}", {body}}}"#,
        form.0, form.1
    )
}

fn both(ids: &[u32], form: (&str, &str)) -> [String; 2] {
    [
        tmx(false, &tmx_layer("Ground", form, &encode(ids, form))),
        json(&json_layer("Ground", form, &format!(r#""data": {}"#, json_data(ids, form)))),
    ]
}

#[test]
fn every_encoding_gives_the_kinds_and_their_flips_apart() {
    let expected = layer((0, 0), KINDS, [0, 0, 4, 2, 0, 7]);
    let elements =
        IDS.map(|id| if id == 0 { "<tile/>\n".into() } else { format!(r#"<tile gid="{id}"/>"#) });
    let old = tmx(false, &tmx_layer("Ground", ("", ""), &elements.concat()));
    for text in FORMS.into_iter().flat_map(|form| both(&IDS, form)).chain([old]) {
        assert_eq!(load(&text, None).as_ref(), Ok(&expected), "{text}");
        let windows = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
        assert_eq!(load(&windows, Some("Ground")).as_ref(), Ok(&expected));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(import(&utf16, None, check_size).as_ref(), Ok(&expected));
    }
}

#[test]
fn an_integer_may_be_written_as_a_decimal() {
    let with = |fraction: &str| {
        let ids = IDS.map(|id| format!("{id}.{fraction}")).join(",");
        let text = json(&json_layer("Ground", FORMS[0], &format!(r#""data": [{ids}]"#)));
        load(&text.replace(r#""width": 3"#, r#""width": 3.0"#), None).map(|layer| layer.kinds)
    };
    assert_eq!(with("0").unwrap(), KINDS);
    assert!(with("5").unwrap_err().to_string().contains(r#"1.5" is not a tile id"#));
}

#[test]
fn a_layer_is_found_by_its_name_in_the_declared_encoding() {
    let text = tmx(false, &tmx_layer("Fußboden", FORMS[0], &encode(&IDS, FORMS[0])));
    let text = text.replace("UTF-8", "windows-1252");
    for bytes in [text.as_bytes(), &encoding_rs::WINDOWS_1252.encode(&text).0] {
        assert_eq!(import(bytes, Some("Fußboden"), check_size).unwrap().kinds, KINDS);
    }
}

#[test]
fn an_infinite_map_is_cut_down_to_its_tiles() {
    let chunks =
        [(-2, -17, [0, 0, 0, 0x8000_0005]), (0, -17, [0, 0, 0, 6]), (0, -15, [8, 0, 0, 0])];
    let expected =
        Layer { frame: Some((3, 2)), ..layer((-1, -16), [5, 0, 6, 0, 8, 0], [4, 0, 0, 0, 0, 0]) };
    for form in FORMS {
        let xml = chunks.map(|(x, y, ids)| {
            format!(r#"<chunk x="{x}" y="{y}" width="2" height="2">{}</chunk>"#, encode(&ids, form))
        });
        assert_eq!(
            load(&tmx(true, &tmx_layer("L", form, &xml.concat())), None).as_ref(),
            Ok(&expected)
        );
        let objects = chunks.map(|(x, y, ids)| {
            format!(
                r#"{{"x": {x}, "y": {y}, "width": 2, "height": 2, "data": {}}}"#,
                json_data(&ids, form)
            )
        });
        let text = json(&json_layer("L", form, &format!(r#""chunks": [{}]"#, objects.join(","))));
        let text = text.replacen('{', r#"{"infinite": true, "width": 3, "height": 2, "#, 1);
        assert_eq!(load(&text, None).as_ref(), Ok(&expected));
    }
    for empty in [
        tmx(true, &tmx_layer("L", FORMS[0], "")),
        json(&json_layer("L", FORMS[0], r#""chunks": []"#)),
    ] {
        assert_eq!(load(&empty, None).unwrap().kinds, [0]);
    }
}

#[test]
fn layers_are_found_inside_groups_by_name_or_path() {
    let xml = |name, id| tmx_layer(name, FORMS[0], &encode(&[id; 6], FORMS[0]));
    let object = |name, id| json_layer(name, FORMS[0], &format!(r#""data": {:?}"#, [id; 6]));
    let group =
        |name, inner| format!(r#"{{"type": "group", "name": "{name}", "layers": [{inner}]}}"#);
    let maps = [
        tmx(
            false,
            &format!(
                r#"<group name="A"><group name="B">{}</group></group><group name="R&amp;D">{}{}</group>"#,
                xml("Floor", 1),
                xml("Floor", 2),
                xml("Крыша", 3)
            ),
        ),
        json(
            &[
                group("A", group("B", object("Floor", 1))),
                group("R&D", [object("Floor", 2), object("Крыша", 3)].join(",")),
            ]
            .join(","),
        ),
    ];
    for map in maps {
        for (layer, kind) in
            [(None, 1), (Some("Floor"), 1), (Some("R&D/Floor"), 2), (Some("Крыша"), 3)]
        {
            assert_eq!(load(&map, layer).unwrap().kinds, [kind; 6]);
        }
        let error = load(&map, Some("Things")).unwrap_err();
        assert_eq!(error.code(), Code::MapLayer);
        assert!(error.message().contains(r#"["A/B/Floor", "R&D/Floor", "R&D/Крыша"]"#));
    }
}

#[test]
fn a_layer_has_the_tint_opacity_and_offset_of_its_groups_too() {
    let xml = r##"<map orientation="orthogonal" tilewidth="8" tileheight="4">
        <tileset firstgid="40"/><tileset firstgid="9"/>
        <group name="Before" opacity="0.1"/>
        <group opacity="0.5" offsetx="3" tintcolor="#ff00ff">
         <layer width="1" height="1" offsetx="-1" offsety="2.5" tintcolor="#33ffff66">
          <data encoding="csv">9</data></layer></group></map >"##;
    let object = r##"{"orientation": "orthogonal", "tilewidth": 8, "tileheight": 4,
        "tilesets": [{"firstgid": 40}, {"firstgid": 9}],
        "layers": [{"type": "group", "opacity": 0.1},
         {"type": "group", "opacity": 0.5, "offsetx": 3, "tintcolor": "#ff00ff", "layers": [
          {"type": "tilelayer", "width": 1, "height": 1, "offsetx": -1, "offsety": 2.5,
           "tintcolor": "#33ffff66", "data": [9]}]}]}"##;
    let tint = [1.0, 0.0, 0.4, 0.1];
    let expected = LayerInfo { first_kind: 9, tile_size: (8, 4), offset: [2.0, 2.5], tint };
    for text in [xml, object] {
        assert_eq!(load(text, None).unwrap().info, expected);
    }
}

#[test]
fn many_layers_in_a_group_with_a_long_name_give_a_short_message() {
    let layers = r#"<layer name="a"/>"#.repeat(1000);
    let text = tmx(true, &format!(r#"<group name="{}">{layers}</group>"#, "g".repeat(100_000)));
    let error = load(&text, Some("b")).unwrap_err();
    assert!(error.message().ends_with("and more") && error.message().len() < 10_000);
}

#[test]
fn bad_maps_are_refused_by_name() {
    let code = |text: &str| load(text, None).unwrap_err().code();
    for form in FORMS {
        for text in both(&IDS, form) {
            for length in 0..text.len() {
                assert_eq!(code(&text[..length]), Code::MapBroken, "{}", &text[..length]);
            }
            assert_eq!(code(&text.replace("orthogonal", "isometric")), Code::MapOrientation);
            let huge = text.replace(r#"width="3""#, r#"width="3000000000""#);
            assert_eq!(code(&huge.replace(r#""width": 3"#, r#""width": 3000000000"#)), Code::Limit);
        }
        for ids in [&IDS[..5], &[1; 7], &[0; 100_000]] {
            assert_eq!(both(ids, form).map(|text| code(&text)), [Code::MapBroken; 2]);
        }
    }
    assert_eq!(code(&tmx(false, &tmx_layer("L", FORMS[0], "1,2,3,4,5,six"))), Code::MapBroken);
    assert_eq!(code(&tmx(false, "")), Code::MapLayer);
    let far = r#"<chunk x="0" y="0" width="1" height="1">1</chunk><chunk x="99999999" y="0" width="1" height="1">1</chunk>"#;
    assert_eq!(code(&tmx(true, &tmx_layer("L", FORMS[0], far))), Code::Limit);
}
