//! Refusing what a device lacks, by the name of its feature.

/// Fails unless `$features`, which are `abi::FEATURE_` flags, have the one that is named.
macro_rules! require {
    ($features:expr, $feature:ident, $what:expr) => {
        $crate::error::ensure!(
            $features & $crate::abi::$feature != 0,
            Unsupported,
            "{} needs KAKAN_{}, which this device lacks",
            $what,
            stringify!($feature)
        )
    };
}

pub(crate) use require;
