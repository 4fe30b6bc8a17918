//! The one list of instruction sets, and the choice among them at run time.

use super::isa;

/// Hands every instruction set, fastest first, to the macro `$then`. Each has the builds that it
/// is in, its name, its variant of [`Choice`] and its type in [`isa`].
macro_rules! with_instruction_sets {
    ($then:ident $($arguments:tt)*) => {
        $crate::kernels::choice::$then! {
            $($arguments)*
            [target_arch = "x86_64"] "avx512-vnni" Avx512(avx512::Avx512)
            [target_arch = "x86_64"] "avx-vnni" AvxVnni(avx2::Avx2<true>)
            [target_arch = "x86_64"] "avx2" Avx2(avx2::Avx2<false>)
            [target_arch = "aarch64", target_feature = "neon"] "smmla" Smmla(neon::Neon<isa::neon::Smmla>)
            [target_arch = "aarch64", target_feature = "neon"] "sdot" Sdot(neon::Neon<isa::neon::Sdot>)
            [target_arch = "aarch64", target_feature = "neon"] "neon" Smull(neon::Neon<isa::neon::Smull>)
            [target_arch = "arm", any(target_os = "linux", target_os = "android")] "neon" Armv7(armv7::Armv7)
            [target_arch = "wasm32", target_feature = "simd128"] "simd128" Simd128(simd128::Simd128)
        }
    };
}

macro_rules! define_choice {
    ($([$($builds:meta),*] $name:literal $variant:ident($($type:tt)*))*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Choice {
            Portable(isa::Baseline),
            $(#[cfg(all($($builds),*))] $variant(isa::$($type)*),)*
        }

        /// Each name, and its instruction set if this chip has it.
        pub(super) fn detected() -> impl Iterator<Item = (&'static str, Option<Choice>)> {
            [
                $(#[cfg(all($($builds),*))] ($name, <isa::$($type)*>::detect().map(Choice::$variant)),)*
                (isa::Baseline::NAME, Some(Choice::Portable(isa::Baseline))),
            ]
            .into_iter()
        }
    };
}

macro_rules! match_choice {
    (($kernels:expr, $isa:ident, $work:expr) $([$($builds:meta),*] $name:literal $variant:ident $type:tt)*) => {{
        use $crate::kernels::{choice::Choice, isa::Isa as _};
        match $kernels.choice {
            Choice::Portable($isa) => $isa.run(#[inline(always)] || $work),
            $(#[cfg(all($($builds),*))] Choice::$variant($isa) => $isa.run(#[inline(always)] || $work),)*
        }
    }};
}

/// Compiles `$work` once for each instruction set, and runs the one that `$kernels` chose.
macro_rules! dispatch {
    ($kernels:expr, |$isa:ident| $work:expr) => {
        $crate::kernels::choice::with_instruction_sets!(match_choice($kernels, $isa, $work))
    };
}

pub(super) use {define_choice, dispatch, match_choice, with_instruction_sets};

with_instruction_sets!(define_choice);
