//! Gets an image into a real board.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sysinfo::{DiskRefreshKind, Disks};

use crate::board::Bootloader;
use crate::tool::Tool;
use crate::{Format, Image};

const PROBE_RS: Tool = Tool { program: "probe-rs", install: "as https://probe.rs describes" };

/// The way into a board.
#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    /// The board's bootloader if it has one, and otherwise a debug probe.
    Usual,
    /// The bootloader whose drive is this folder.
    Drive(&'a Path),
    /// A debug probe. The chip's name in probe-rs is by default the board's.
    Probe(Option<&'a str>),
}

/// What is known to have happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flashed {
    /// The flash was read back and is right.
    Verified,
    /// The bootloader left, as it does once it has every block. It cannot read flash back.
    Accepted,
    /// The file was written, but the bootloader's drive is still there.
    Copied,
}

/// Writes `image` to the board and restarts it.
pub fn flash(image: &Image, route: Route) -> Result<Flashed> {
    let board = image.target.board;
    let name = board.name;
    match (route, board.bootloader) {
        (Route::Usual, Some(bootloader)) => copy(image, &find_drive(bootloader)?, bootloader),
        (Route::Drive(drive), Some(bootloader)) => {
            let (shown, id) = (drive.display(), bootloader.board_id);
            ensure!(is_drive(drive, bootloader), "{shown} is not the drive of an {id}; {BOOTSEL}");
            copy(image, drive, bootloader)
        }
        (Route::Drive(_), None) => bail!("{name} has no UF2 bootloader; leave out --drive"),
        (Route::Probe(Some(chip)), _) => probe(image, chip),
        (Route::Probe(None) | Route::Usual, _) => match board.probe_chip {
            Some(chip) => probe(image, chip),
            None => bail!("{name} is only emulated; use `pocketmt emulate`"),
        },
    }
}

const BOOTSEL: &str = "hold BOOTSEL while you plug the board in, and mount its drive";

fn find_drive(bootloader: Bootloader) -> Result<PathBuf> {
    let disks = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing());
    let disks = disks.context("cannot list the drives; name the board's with --drive")?;
    let folders = disks.iter().map(|disk| disk.mount_point());
    let id = bootloader.board_id;
    match folders.filter(|folder| is_drive(folder, bootloader)).collect::<Vec<_>>()[..] {
        [drive] => Ok(drive.to_owned()),
        [] => bail!("found no {id} drive; {BOOTSEL}, or name it with --drive"),
        _ => bail!("found several {id} drives; name one with --drive"),
    }
}

fn is_drive(folder: &Path, bootloader: Bootloader) -> bool {
    let info = fs::read_to_string(folder.join("INFO_UF2.TXT")).unwrap_or_default();
    let mut ids = info.lines().filter_map(|line| line.strip_prefix("Board-ID:"));
    ids.any(|id| id.trim().starts_with(bootloader.board_id))
}

fn copy(image: &Image, drive: &Path, bootloader: Bootloader) -> Result<Flashed> {
    let (uf2, path) = (Format::Uf2.encode(image)?, drive.join("POCKETMT.UF2"));
    let cannot_write = || format!("cannot write {}", path.display());
    let mut file = File::create(&path).with_context(cannot_write)?;
    file.write_all(&uf2).with_context(cannot_write)?;
    // The board restarts on the last block, so the bookkeeping after it may well fail.
    let synced = file.sync_all();
    for _ in 0..50 {
        if !is_drive(drive, bootloader) {
            return Ok(Flashed::Accepted);
        }
        thread::sleep(Duration::from_millis(100));
    }
    synced.map(|()| Flashed::Copied).with_context(cannot_write)
}

fn probe(image: &Image, chip: &str) -> Result<Flashed> {
    let file = image.temporary_elf()?;
    let run = |action: &str, extra: &[&std::ffi::OsStr]| {
        let mut child = PROBE_RS.spawn(|command| {
            command.args([action, "--chip", chip]).args(extra).stdout(io::stderr())
        })?;
        let succeeded = child.wait()?.success();
        ensure!(succeeded, "`probe-rs {action}` failed; check the probe and the board's power");
        Ok(())
    };
    run("download", &["--verify".as_ref(), file.as_os_str()])?;
    run("reset", &[])?;
    Ok(Flashed::Verified)
}
