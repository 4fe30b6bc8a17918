//! Links each board's program with the memory map in its opening comment.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    // cortex-m-rt insists on a `memory.x`, and there is only one search path for all programs.
    fs::copy("stack.x", out.join("memory.x"))?;
    println!("cargo::rustc-link-search={}", out.display());
    for entry in fs::read_dir("src/bin")? {
        let program = entry?.path();
        let board = program.file_stem().expect("a file has a name").display();
        let map = out.join(format!("{board}.x"));
        fs::write(&map, memory_map(&fs::read_to_string(&program)?))?;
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
    for input in ["src/bin", "stack.x", "regions.x"] {
        println!("cargo::rerun-if-changed={input}");
    }
    Ok(())
}

/// The comment's block of `ld` code.
fn memory_map(program: &str) -> String {
    let comment = program.lines().filter_map(|line| line.strip_prefix("//!")).map(str::trim);
    let block = comment.skip_while(|&line| line != "```ld").skip(1);
    block.take_while(|&line| line != "```").collect::<Vec<_>>().join("\n")
}
