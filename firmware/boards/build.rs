//! Links each board's program with the memory map of the same name.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    // cortex-m-rt insists on a `memory.x`, and there is only one search path for all programs.
    fs::copy("stack.x", out.join("memory.x"))?;
    println!("cargo::rustc-link-search={}", out.display());
    for entry in fs::read_dir("memory")? {
        let map = entry?.path().canonicalize()?;
        let board = map.file_stem().expect("a file has a name").display();
        println!("cargo::rustc-link-arg-bin={board}=-T{}", map.display());
    }
    let regions = fs::canonicalize("regions.x")?;
    for script in ["link.x".as_ref(), regions.as_os_str(), "defmt.x".as_ref()] {
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    println!("cargo::rustc-link-arg-bins=--nmagic");
    println!("cargo::rustc-check-cfg=cfg(armv7m)");
    if env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv7")) {
        println!("cargo::rustc-cfg=armv7m");
    }
    for input in ["memory", "stack.x", "regions.x"] {
        println!("cargo::rerun-if-changed={input}");
    }
    Ok(())
}
