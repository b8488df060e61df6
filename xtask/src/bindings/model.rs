//! The API, as read from the Rust source.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

const ABI: &[&str] = &[
    "status",
    "handles",
    "context",
    "detail",
    "resources",
    "textures",
    "buffers",
    "blending",
    "records",
    "queries",
    "tiles",
    "animation",
    "models",
    "lights",
    "gltf",
    "worlds",
    "rays",
    "pacing",
    "timelines",
    "sprites",
    "levels",
    "fonts",
];
/// What hosts see nothing of.
const PRIVATE: &[&str] = &["mod", "handover"];
const EXPORTS: &[&str] = &[
    "library",
    "context",
    "events",
    "surfaces",
    "resources",
    "textures",
    "images",
    "readbacks",
    "meshes",
    "instances",
    "shaders",
    "tiles",
    "worlds",
    "cells",
    "edits",
    "frames",
    "targets",
    "states",
    "uniforms",
    "materials",
    "jobs",
    "text",
    "rects",
    "models",
    "model_items",
    "figures",
    "voxels",
    "pacing",
    "deferred",
    "tasks",
    "snapshots",
    "development",
    "modules",
    "timelines",
    "objects",
    "sprites",
    "levels",
    "level_items",
    "fonts",
    "rasterizing",
    "copies",
    "queries",
    "buffers",
    "planets",
    "rays",
];

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    /// A primitive, a struct or an alias, by its name in Rust.
    Named(String),
    Pointer {
        to: Box<Type>,
        is_const: bool,
    },
    Array(Box<Type>, usize),
}

pub struct Field {
    pub name: String,
    pub docs: Vec<String>,
    pub kind: Type,
}

pub struct Struct {
    pub name: String,
    pub docs: Vec<String>,
    pub fields: Vec<Field>,
}

pub struct Constant {
    pub name: String,
    pub docs: Vec<String>,
    pub value: u32,
}

pub struct Function {
    pub name: String,
    pub module: String,
    pub docs: Vec<String>,
    pub params: Vec<Field>,
    pub result: Option<Type>,
}

impl Function {
    /// Its name in the function table.
    pub fn slot(&self) -> &str {
        self.name.trim_start_matches("kakan_")
    }
}

#[derive(Default)]
pub struct Api {
    pub files: Vec<PathBuf>,
    pub constants: Vec<Constant>,
    pub structs: Vec<Struct>,
    pub callbacks: Vec<Function>,
    pub functions: Vec<Function>,
    /// The function table, as indices into `functions`.
    pub slots: Vec<usize>,
}

/// `TextureDesc` becomes `kakan_texture_desc`.
pub fn c_name(name: &str) -> String {
    let word =
        |c: char| if c.is_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.into() };
    format!("kakan{}", name.chars().map(word).collect::<String>())
}

fn literal(expression: &syn::Expr) -> Result<&syn::Lit> {
    let syn::Expr::Lit(literal) = expression else { bail!("the API's values must be literals") };
    Ok(&literal.lit)
}

fn number(expression: &syn::Expr) -> Result<u32> {
    let syn::Lit::Int(number) = literal(expression)? else {
        bail!("the API's constants must be integers")
    };
    Ok(number.base10_parse()?)
}

fn docs(attributes: &[syn::Attribute]) -> Vec<String> {
    let line = |attribute: &syn::Attribute| match literal(
        &attribute.meta.require_name_value().ok()?.value,
    ) {
        Ok(syn::Lit::Str(text)) if attribute.path().is_ident("doc") => {
            Some(text.value().trim().to_owned())
        }
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

fn convert(kind: &syn::Type) -> Result<Type> {
    Ok(match kind {
        syn::Type::Path(path) => Type::Named(path.path.require_ident()?.to_string()),
        syn::Type::Ptr(pointer) => Type::Pointer {
            to: Box::new(convert(&pointer.elem)?),
            is_const: pointer.mutability.is_none(),
        },
        syn::Type::Array(array) => {
            Type::Array(Box::new(convert(&array.elem)?), number(&array.len)? as usize)
        }
        _ => bail!("the API has only plain types, pointers and arrays"),
    })
}

fn result(output: &syn::ReturnType) -> Result<Option<Type>> {
    match output {
        syn::ReturnType::Default => Ok(None),
        syn::ReturnType::Type(_, kind) => convert(kind).map(Some),
    }
}

/// The function inside `Option<fn(…)>`.
fn callback(kind: &syn::Type) -> Option<&syn::TypeBareFn> {
    let syn::Type::Path(path) = kind else { return None };
    let syn::PathArguments::AngleBracketed(arguments) = &path.path.segments.last()?.arguments
    else {
        return None;
    };
    let syn::GenericArgument::Type(syn::Type::BareFn(function)) = arguments.args.first()? else {
        return None;
    };
    Some(function)
}

fn field(
    name: Option<&syn::Ident>,
    attributes: &[syn::Attribute],
    kind: &syn::Type,
) -> Result<Field> {
    Ok(Field {
        name: name.context("a field or parameter has no name")?.to_string(),
        docs: docs(attributes),
        kind: convert(kind)?,
    })
}

fn param(param: &syn::FnArg) -> Result<Field> {
    let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = param else {
        bail!("an export has no `self`")
    };
    field(if let syn::Pat::Ident(name) = &**pat { Some(&name.ident) } else { None }, &[], ty)
}

impl Api {
    pub fn read(root: &Path) -> Result<Self> {
        let mut api = Self::default();
        for (folder, modules) in [("src/base/abi", ABI), ("src/ffi/exports", EXPORTS)] {
            for entry in fs::read_dir(root.join(folder))? {
                let path = entry?.path();
                let is_listed =
                    modules.iter().chain(PRIVATE).any(|name| path.ends_with(format!("{name}.rs")));
                anyhow::ensure!(is_listed, "list {} in {}", path.display(), file!());
            }
            for module in modules {
                let path = root.join(folder).join(format!("{module}.rs"));
                api.add(module, &fs::read_to_string(&path)?)
                    .with_context(|| path.display().to_string())?;
                api.files.push(path);
            }
        }
        Ok(api)
    }

    pub fn add(&mut self, module: &str, source: &str) -> Result<()> {
        let is_public =
            |visibility: &syn::Visibility| matches!(visibility, syn::Visibility::Public(_));
        for item in syn::parse_file(source)?.items {
            match item {
                syn::Item::Const(item) if is_public(&item.vis) => {
                    self.constants.push(Constant {
                        name: item.ident.to_string(),
                        docs: docs(&item.attrs),
                        value: number(&item.expr)?,
                    });
                }
                syn::Item::Struct(item) if is_public(&item.vis) => {
                    let fields = item
                        .fields
                        .iter()
                        .map(|each| field(each.ident.as_ref(), &each.attrs, &each.ty));
                    self.structs.push(Struct {
                        name: item.ident.to_string(),
                        docs: docs(&item.attrs),
                        fields: fields.collect::<Result<_>>()?,
                    });
                }
                syn::Item::Type(item) => {
                    let Some(function) = callback(&item.ty) else { continue };
                    let params = function
                        .inputs
                        .iter()
                        .map(|each| field(each.name.as_ref().map(|name| &name.0), &[], &each.ty));
                    self.callbacks.push(Function {
                        name: item.ident.to_string(),
                        module: module.into(),
                        docs: docs(&item.attrs),
                        params: params.collect::<Result<_>>()?,
                        result: result(&function.output)?,
                    });
                }
                syn::Item::Fn(item) if item.sig.abi.is_some() => self.functions.push(Function {
                    name: item.sig.ident.to_string(),
                    module: module.into(),
                    docs: docs(&item.attrs),
                    params: item.sig.inputs.iter().map(param).collect::<Result<_>>()?,
                    result: result(&item.sig.output)?,
                }),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn table(&self) -> impl Iterator<Item = &Function> {
        self.slots.iter().map(|&index| &self.functions[index])
    }
}
