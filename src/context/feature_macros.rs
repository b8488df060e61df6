//! Turns the feature list into the closed enums of the snapshot format, and the ways to dispatch on them.

use super::{
    feature_list::Hosts,
    snapshot::{Description, Document},
};
use crate::features::{Feature, Scope, Services};

/// What the context generates for a feature from its line in the list.
pub trait Listed: Feature {
    fn scope<'a>(hosts: &'a mut Hosts, services: &'a dyn Services) -> Scope<'a, Self>;

    fn take_saved(document: &mut Document) -> Self::Saved;

    fn put_saved(document: &mut Document, saved: Self::Saved);

    fn make_saved_portable(document: &mut Document) {
        let mut saved = Self::take_saved(document);
        Self::make_portable(&mut saved);
        Self::put_saved(document, saved);
    }

    fn description_in(_: &mut Description) -> Option<&mut Self::Description> {
        None
    }
}

macro_rules! features {
    // The macros that this one defines need a dollar sign of their own.
    ($($list:tt)*) => {
        $crate::context::feature_macros::generate! { ($) $($list)* }
    };
}

macro_rules! generate {
    (
        ($d:tt)
        resources {$(
            $field:ident: $module:ident::$type:ident as $variant:ident $tag:literal $(, edit $edit_tag:literal)?
            $(, saves($($key:ident: $saved:ident),*))? $(, uses($($used:ident),*))?;
        )*}
        groups {$(
            $g_field:ident: $g_module:ident::$g_type:ident as $g_variant:ident $g_tag:literal
            $(, saves($($g_key:ident: $g_saved:ident),*))? $(, uses($($g_used:ident),*))?;
        )*}
        built_ins_only { $($plain:ident;)* }
    ) => {
        use $crate::{
            context::snapshot::{Description, Edit},
            features::{self, Feature},
            handle::Kind,
        };

        $crate::context::feature_macros::generate_hosts! {
            ($d) [$($plain)*]
            $($field: $module::$type [$($($key)*)?] [$($($used)*)?] {
                fn description_in(any: &mut Description) -> Option<&mut Self::Description> {
                    if let Description::$variant(own) = any { Some(own) } else { None }
                }
            })*
            $($g_field: $g_module::$g_type [$($($g_key)*)?] [$($($g_used)*)?] {})*
        }

        /// Takes the description out of `own`, an `Option` of the type that this kind has.
        pub fn wrap_description(kind: Kind, own: &mut dyn std::any::Any) -> Option<Description> {
            match kind {
                $(<features::$module::$type>::KIND => own.downcast_mut::<Option<_>>()?.take().map(Description::$variant),)*
                $(<features::$g_module::$g_type>::KIND => Some(Description::$g_variant),)*
                _ => None,
            }
        }

        /// Takes the edit out of `own`, an `Option` of the type that this kind has.
        pub fn wrap_edit(kind: Kind, own: &mut dyn std::any::Any) -> Option<Edit> {
            match kind {
                $($(<features::$module::$type>::KIND => {
                    const _: &str = $edit_tag;
                    own.downcast_mut::<Option<_>>()?.take().map(Edit::$variant)
                })?)*
                _ => None,
            }
        }

        /// Adds each feature's variant or fields to one of the format's three types.
        macro_rules! with_features {
            ($d(#[$d meta:meta])* pub enum Description { $d($d own:tt)* }) => {
                $d(#[$d meta])* pub enum Description {
                    $d($d own)*
                    $(#[serde(rename = $tag)] $variant(<crate::features::$module::$type as Feature>::Description),)*
                    $(#[serde(rename = $g_tag)] $g_variant,)*
                }
            };
            ($d(#[$d meta:meta])* pub enum Edit { $d($d own:tt)* }) => {
                $d(#[$d meta])* pub enum Edit {
                    $d($d own)*
                    $($(#[serde(rename = $edit_tag)] $variant(<crate::features::$module::$type as Feature>::Edit),)?)*
                }
            };
            ($d(#[$d meta:meta])* pub struct Document { $d($d own:tt)* }) => {
                $d(#[$d meta])* pub struct Document {
                    $d($d own)*
                    $($($(#[serde(default)] pub $key: crate::features::$module::$saved,)*)?)*
                    $($($(#[serde(default)] pub $g_key: crate::features::$g_module::$g_saved,)*)?)*
                }
            };
        }

        /// A `match` whose first arm, such as `F(own) => F::bytes(own)`, stands for one arm for each feature.
        macro_rules! match_description {
            ($d value:expr, $d feature:ident($d own:pat) => $d body:expr, $d($d arms:tt)*) => {
                match $d value {
                    $(Description::$variant($d own) => {
                        type $d feature = crate::features::$module::$type;
                        $d body
                    })*
                    $(Description::$g_variant => {
                        type $d feature = crate::features::$g_module::$g_type;
                        let $d own = &();
                        $d body
                    })*
                    $d($d arms)*
                }
            };
        }

        /// The same as `match_description`, for an edit.
        macro_rules! match_edit {
            ($d value:expr, $d feature:ident($d own:pat) => $d body:expr, $d($d arms:tt)*) => {
                match $d value {
                    $($(Edit::$variant($d own) => {
                        const _: &str = $edit_tag;
                        type $d feature = crate::features::$module::$type;
                        $d body
                    })?)*
                    $d($d arms)*
                }
            };
        }

        pub(crate) use {match_description, match_edit, with_features};
    };
}

macro_rules! generate_hosts {
    (
        ($d:tt) [$($plain:ident)*]
        $($field:ident: $module:ident::$type:ident [$($key:ident)*] [$($used:ident)*] { $($more:tt)* })*
    ) => {
        /// Each feature's kind of handle, in the order of the list.
        pub const KINDS: &[Kind] = &[$(<features::$module::$type>::KIND),*];
        pub const BUILT_INS: &[&[$crate::shading::BuiltIn]] =
            &[$(<features::$module::$type>::BUILT_INS,)* $(&features::$plain::BUILT_INS),*];

        pub fn includes() -> Vec<(&'static str, &'static str)> {
            [$(<features::$module::$type>::INCLUDES,)* $(features::$plain::INCLUDES),*].concat()
        }

        /// The host's side of every feature.
        #[derive(Default)]
        pub struct Hosts {
            $($field: features::$module::$type,)*
        }

        $(impl $crate::context::feature_macros::Listed for features::$module::$type {
            fn scope<'a>(hosts: &'a mut Hosts, services: &'a dyn features::Services) -> features::Scope<'a, Self> {
                features::Scope { host: &mut hosts.$field, uses: ($(&mut hosts.$used,)*), services }
            }

            $($more)*

            #[allow(clippy::unused_unit, reason = "a feature may save nothing")]
            fn take_saved(_document: &mut $crate::context::snapshot::Document) -> Self::Saved {
                ($(std::mem::take(&mut _document.$key),)*)
            }

            fn put_saved(_document: &mut $crate::context::snapshot::Document, ($($key,)*): Self::Saved) {
                $(_document.$key = $key;)*
            }
        })*

        /// Runs the statement for each feature in the order of the list, with the name given to its type.
        macro_rules! each_feature {
            ($d feature:ident => $d body:expr) => {
                $({
                    type $d feature = crate::features::$module::$type;
                    $d body;
                })*
            };
        }

        pub(crate) use each_feature;
    };
}

pub(super) use features;
pub(super) use generate;
pub(super) use generate_hosts;
